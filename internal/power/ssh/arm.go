package ssh

import (
	"context"
	"fmt"
	"strings"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power/hostcmd"
)

// listInterfaces goes through sh because zsh and fish refuse a pattern that matches nothing.
const listInterfaces = "sh -c 'grep -sH . " + hostcmd.InterfaceFiles + "'"

// arm enables Wake-on-LAN. It returns a warning if it could not.
func (c *connection) arm(ctx context.Context) string {
	// The exit status says nothing: grep reports an error on every host without a bond.
	list := c.run(ctx, listInterfaces)
	if !hostcmd.ListsInterfaces(list.stdout) {
		return fmt.Sprintf("%s: cannot list its interfaces (%s). Let the user read /sys/class/net, or arm the card at boot.", hostcmd.NotArmed, c.describe(list))
	}
	const advice = "Install ethtool, allow it in sudoers unless the user is root, and enable Wake-on-LAN in the firmware."
	return hostcmd.Arm(list.stdout, c.config.ArmMAC, c.config.SecureOn, advice, func(args []string) string {
		if o := c.run(ctx, c.privileged("ethtool "+strings.Join(args, " "))); !o.succeeded() {
			return c.describe(o)
		}
		return ""
	})
}
