package ssh

import (
	"context"
	"fmt"
	"strings"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power/hostcmd"
)

// listInterfaces goes through sh because zsh and fish refuse a pattern that matches nothing.
const listInterfaces = "sh -c 'grep -sH . " + hostcmd.InterfaceFiles + "'"

// cards returns a listing of the host's interfaces, or why there is none.
func (c *connection) cards(ctx context.Context) (listing, warning string) {
	// The exit status says nothing: grep reports an error on every host without a bond.
	list := c.run(ctx, listInterfaces)
	if list.progress != exited || len(list.stdout) >= maxOutput || !hostcmd.ListsInterfaces(list.stdout) {
		list.stdout = ""
		return "", fmt.Sprintf("%s: cannot list its interfaces (%s). Let the user read /sys/class/net, or arm the card at boot.", hostcmd.NotArmed, c.describe(list))
	}
	return list.stdout, ""
}

// arm enables Wake-on-LAN. It returns a warning if it could not.
func (c *connection) arm(ctx context.Context, listing string) string {
	const advice = "Install ethtool, allow it in sudoers unless the user is root, and enable Wake-on-LAN in the firmware."
	return hostcmd.Arm(listing, c.config.ArmMAC, c.config.SecureOn, advice, func(args []string) string {
		if o := c.run(ctx, c.privileged("ethtool "+strings.Join(args, " "))); !o.succeeded() {
			return c.describe(o)
		}
		return ""
	})
}
