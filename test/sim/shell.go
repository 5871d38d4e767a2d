package sim

import (
	"cmp"
	"fmt"
	"net"
	"regexp"
	"strings"
)

const listInterfaces = "sh -c 'grep -sH . /sys/class/net/*/address /sys/class/net/*/bonding_slave/perm_hwaddr /sys/class/net/*/device/uevent /sys/class/net/*/addr_assign_type'"

// The card is a port of a bridge, which shares its MAC address with a VLAN too.
const interfaces = `/sys/class/net/br0.10/address:%[1]s
/sys/class/net/br0/address:%[1]s
/sys/class/net/eth0/address:%[1]s
/sys/class/net/eth1/address:00:00:5e:00:53:01
/sys/class/net/lo/address:00:00:00:00:00:00
/sys/class/net/eth0/device/uevent:DRIVER=e1000e
/sys/class/net/eth1/device/uevent:DRIVER=e1000e
`

var ethtoolCommand = regexp.MustCompile(`^ethtool -s (\S+) wol (g|gs)(?: sopass ((?:[0-9a-f]{2}:){5}[0-9a-f]{2}))?$`)

type result struct {
	stdout, stderr string
	status         uint32
	// sleep is the state that an accepted command leads to: Off, Suspended or Hibernated.
	sleep State
	// then is what happens once the answer has left.
	then func()
	// drop ends the connection in place of an answer.
	drop bool
}

func failure(status uint32, format string, args ...any) result {
	return result{status: status, stderr: fmt.Sprintf(format, args...) + "\n"}
}

// execute calls the hooks without the lock, so that they can use the host.
func (h *Host) execute(bootID, command string) result {
	if h.options.OnCommand != nil {
		h.options.OnCommand(command)
	}
	r := h.duringBoot(bootID, func() result {
		h.stats.Commands = append(h.stats.Commands, command)
		return h.interpret(cmp.Or(h.options.ForcedCommand, command), h.options.User == rootUser)
	})
	if r.sleep == "" {
		return r
	}
	h.announceShutdown()
	return h.duringBoot(bootID, func() result {
		if r.sleep != Off && !h.faults.DropOnShutdown {
			return result{then: func() { h.sleepDuring(bootID, r.sleep) }}
		}
		h.beginSleep(r.sleep)
		return result{drop: r.sleep == Off && h.faults.DropOnShutdown}
	})
}

func isScript(command string) bool { return command == "sh" || command == "sudo -n sh" }

func (h *Host) executeScript(bootID, command, script string) result {
	return h.duringBoot(bootID, func() result {
		h.stats.Scripts++
		if r := h.interpret(command, false); r.status != 0 {
			return r
		}
		return h.imitate(script, command != "sh" || h.options.User == rootUser)
	})
}

// duringBoot runs step under the lock, unless that boot has ended meanwhile.
func (h *Host) duringBoot(bootID string, step func() result) result {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.state == Off || h.bootID != bootID {
		return result{drop: true}
	}
	return step()
}

func (h *Host) interpret(command string, root bool) result {
	program, _, _ := strings.Cut(command, " ")
	if h.lacks(program) {
		return failure(127, "sh: 1: %s: not found", program)
	}
	if inner, ok := strings.CutPrefix(command, "sudo -n "); ok {
		return h.sudo(inner)
	}
	if match := ethtoolCommand.FindStringSubmatch(command); match != nil {
		return h.ethtool(match[1], match[3], root)
	}
	if r, known := h.describeNetwork(command, root); known {
		return r
	}
	if r, known := h.askLogind(command); known {
		return r
	}
	switch command {
	case "sh":
		return result{}
	case "cat /proc/sys/kernel/random/boot_id":
		if h.faults.NoBootID {
			return failure(1, "cat: /proc/sys/kernel/random/boot_id: No such file or directory")
		}
		return result{stdout: h.bootID + "\n"}
	case listInterfaces:
		// With no bond, one pattern matches nothing and grep reports an error.
		return result{stdout: fmt.Sprintf(interfaces, h.cardAddress()), status: 2}
	case "sh -c 'command -v systemctl'":
		if h.faults.NoSystemctl {
			return result{status: 127}
		}
		return result{stdout: "/usr/bin/systemctl\n"}
	case "systemctl poweroff", "poweroff":
		return h.acceptSleep(Off, "PowerOff", root)
	case "systemctl suspend":
		return h.acceptSleep(Suspended, "Suspend", root)
	case "systemctl hibernate":
		return h.acceptSleep(Hibernated, "Hibernate", root)
	}
	return failure(127, "sh: 1: %s: not found", program)
}

func (h *Host) lacks(program string) bool {
	return program == "sudo" && h.faults.NoSudo ||
		program == "ethtool" && h.faults.NoEthtool ||
		program == "systemctl" && h.faults.NoSystemctl
}

func (h *Host) sudo(command string) result {
	program, _, _ := strings.Cut(command, " ")
	switch {
	case h.faults.SudoNeedsPassword:
		return failure(1, "sudo: a password is required")
	case h.lacks(program):
		return failure(1, "sudo: %s: command not found", program)
	case program == "ethtool" && h.faults.SudoForbidsEthtool:
		return failure(1, "Sorry, user %s is not allowed to execute '/usr/sbin/%s' as root on %s.", h.options.User, command, h.options.Name)
	}
	return h.interpret(command, true)
}

func (h *Host) ethtool(device, secureOn string, root bool) result {
	switch {
	case !root:
		return failure(75, "netlink error: Operation not permitted")
	case device == "eth0":
		h.armed = secureOn == "" || secureOn == net.HardwareAddr(h.options.SecureOn).String()
		return result{}
	case device == "eth1":
		return result{}
	}
	return failure(75, "netlink error: Operation not supported")
}

func (h *Host) acceptSleep(state State, call string, root bool) result {
	switch {
	case !root:
		return failure(1, "Call to %s failed: Interactive authentication required.", call)
	case h.faults.RefuseShutdown:
		return failure(1, "Call to %s failed: Transaction is destructive.", call)
	case state == Off:
		h.stats.Shutdowns++
	case h.faults.SleepMasked:
		return failure(1, "Call to %s failed: Access denied", call)
	case h.faults.CannotSuspend:
		return failure(1, "Call to %s failed: Sleep verb '%s' is not configured or configuration is not supported by kernel", call, strings.ToLower(call))
	default:
		h.stats.Suspends++
	}
	return result{sleep: state}
}
