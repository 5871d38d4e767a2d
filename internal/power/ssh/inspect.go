package ssh

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"regexp"
	"strings"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power/hostcmd"
)

const (
	listLinks = "sh -c 'grep -sH . " + hostcmd.LinkFiles + "'"
	// Only root has ip in its PATH on some systems.
	listHolders = "sh -c 'PATH=$PATH:/usr/sbin:/sbin; ip -o addr show to %s'"
)

var (
	holderLine   = regexp.MustCompile(`(?m)^\d+:\s+(\w[\w.-]{0,14})\s+inet6?\s`)
	supportsLine = regexp.MustCompile(`(?m)^\s*Supports Wake-on: *(\w*)`)
	wakeOnLine   = regexp.MustCompile(`(?m)^\s*Wake-on: *(\w*)`)
)

// ErrNoBootID means that something else may have run in place of the first command.
var ErrNoBootID = errors.New("it did not answer with its boot ID")

// FindCard returns the card that carries address on the host, which must be in
// the boot with this ID. It changes nothing, unless the key has a forced
// command: that runs once, and the error is ErrNoBootID. Only a failed login is a *power.Fault.
func (m *Method) FindCard(ctx context.Context, address netip.Addr, bootID string) (hostcmd.Card, error) {
	c, err := connect(ctx, m.config)
	if err != nil {
		return hostcmd.Card{}, err
	}
	defer c.close()

	read := c.run(ctx, readBootID)
	match := bootIDLine.FindStringSubmatch(read.stdout)
	switch {
	case match == nil:
		return hostcmd.Card{}, fmt.Errorf("%w (%s)", ErrNoBootID, c.describe(read))
	case !strings.EqualFold(match[1], bootID):
		return hostcmd.Card{}, fmt.Errorf("%s has another boot ID than the Node, so it is another machine or has just rebooted", m.config.target())
	}

	addresses := c.run(ctx, fmt.Sprintf(listHolders, address.WithZone("")))
	if !addresses.succeeded() {
		return hostcmd.Card{}, fmt.Errorf("the command ip cannot list its addresses (%s)", c.describe(addresses))
	}
	var holders []string
	for _, match := range holderLine.FindAllStringSubmatch(addresses.stdout, -1) {
		holders = append(holders, match[1])
	}
	// The exit status says nothing: grep reports an error on every host without a bond.
	list := c.run(ctx, listLinks)
	if list.progress != exited || !hostcmd.ListsInterfaces(list.stdout) {
		return hostcmd.Card{}, fmt.Errorf("/sys/class/net cannot be read (%s)", c.describe(list))
	}
	return hostcmd.FindCard(list.stdout, holders, func(name string) (hostcmd.WakeOn, error) { return c.readWakeOn(ctx, name) })
}

func (c *connection) readWakeOn(ctx context.Context, card string) (hostcmd.WakeOn, error) {
	command := c.privileged("ethtool " + card)
	o := c.run(ctx, command)
	supports, now := supportsLine.FindStringSubmatch(o.stdout), wakeOnLine.FindStringSubmatch(o.stdout)
	switch {
	case supports != nil && now != nil:
		return hostcmd.WakeOnOf(strings.Contains(supports[1], "g"), strings.Contains(now[1], "g")), nil
	// ethtool succeeds if it could read anything, and is silent about a driver without Wake-on-LAN.
	case o.succeeded() && !strings.Contains(o.stderr, "not permitted"):
		return hostcmd.Unable, nil
	}
	o.stdout = ""
	return "", fmt.Errorf("%s: %s", command, c.describe(o))
}
