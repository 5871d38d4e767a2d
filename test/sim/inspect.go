package sim

import (
	"fmt"
	"regexp"
	"slices"

	corev1 "k8s.io/api/core/v1"
)

const listLinks = "sh -c 'grep -sH . /sys/class/net/*/address /sys/class/net/*/bonding_slave/perm_hwaddr /sys/class/net/*/device/uevent " +
	"/sys/class/net/*/addr_assign_type /sys/class/net/*/operstate /sys/class/net/*/lower_*/ifindex'"

const links = interfaces + `/sys/class/net/eth0/operstate:up
/sys/class/net/eth1/operstate:up
/sys/class/net/br0.10/lower_br0/ifindex:4
/sys/class/net/br0/lower_eth0/ifindex:2
`

var listHolders = regexp.MustCompile(`^sh -c 'PATH=\$PATH:/usr/sbin:/sbin; ip -o addr show to (\S+)'$`)

// agentCard is what the agent reports of a card.
type agentCard struct {
	Name   string `json:"name"`
	MAC    string `json:"mac"`
	WakeOn string `json:"wakeOn"`
}

// describeNetwork answers the commands that look for the card. It needs h.mu to be held.
func (h *Host) describeNetwork(command string, root bool) (result, bool) {
	const settings = "Settings for eth0:\n\tSpeed: 1000Mb/s\n%s\tLink detected: yes\n"
	holders := listHolders.FindStringSubmatch(command)
	switch {
	case len(holders) > 1 && holders[1] == h.address:
		return result{stdout: fmt.Sprintf("5: br0.10    inet %s/8 scope global br0.10\\       valid_lft forever preferred_lft forever\n", h.address)}, true
	case holders != nil:
		return result{}, true
	case command == listLinks:
		return result{stdout: fmt.Sprintf(links, h.cardAddress()), status: 2}, true
	case command != "ethtool eth0":
		return result{}, false
	case !root:
		return result{stdout: fmt.Sprintf(settings, ""), stderr: "netlink error: Operation not permitted\n"}, true
	}
	return result{stdout: fmt.Sprintf(settings, map[string]string{
		"Armed":    "\tSupports Wake-on: pumbg\n\tWake-on: g\n",
		"Disarmed": "\tSupports Wake-on: pumbg\n\tWake-on: d\n",
	}[h.wakeOn()])}, true
}

// cardAddress needs h.mu to be held.
func (h *Host) cardAddress() string {
	if h.faults.OtherCard {
		return NewMAC
	}
	return h.nic.mac.String()
}

// wakeOn needs h.mu to be held.
func (h *Host) wakeOn() string {
	switch {
	case h.faults.NoWakeOnLAN:
		return "Unable"
	case h.faults.WakeDisarmsOnBoot && !h.armed:
		return "Disarmed"
	}
	return "Armed"
}

func (h *Host) inspectByAgent(flags map[string]string, security *corev1.SecurityContext) agentResult {
	h.mu.Lock()
	defer h.mu.Unlock()
	if flags["--address"] != h.address {
		return agentFailure("NotSupported", "no Ethernet interface has its address")
	}
	card := &agentCard{Name: "eth0", MAC: h.cardAddress(), WakeOn: "Unread"}
	// A capability takes effect only for root.
	if security != nil && security.RunAsUser != nil && *security.RunAsUser == 0 &&
		security.Capabilities != nil && slices.Contains(security.Capabilities.Add, "NET_ADMIN") {
		card.WakeOn = h.wakeOn()
	}
	return agentResult{Card: card}
}
