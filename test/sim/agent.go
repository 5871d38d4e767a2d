package sim

import (
	"bytes"
	"cmp"
	"context"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// agentHeadStart lets the kubelet report the agent's end before the host goes down.
const agentHeadStart = 300 * time.Millisecond

// agentResult is the agent's termination message.
type agentResult struct {
	Reason  string     `json:"reason,omitempty"`
	Message string     `json:"message,omitempty"`
	Veto    bool       `json:"veto,omitempty"`
	Detail  string     `json:"detail,omitempty"`
	Warning string     `json:"warning,omitempty"`
	Card    *agentCard `json:"card,omitempty"`
}

func agentFailure(reason, format string, args ...any) agentResult {
	return agentResult{Reason: reason, Message: fmt.Sprintf(format, args...)}
}

// RunAgent is an Options.RunPod that imitates "manager agent" with the orders
// sleep, preflight, wake and inspect, and handles no other pod. It runs no command, and sends a magic
// packet only to a loopback address.
func RunAgent(host *Host, pod *corev1.Pod) (handled bool, exitCode int32, message string) {
	container := pod.Spec.Containers[0]
	words := slices.Concat(container.Command, container.Args)
	if len(words) < 3 || words[0] != "/manager" || words[1] != "agent" {
		return false, 0, ""
	}
	flags := map[string]string{}
	// The first of a repeated flag wins.
	for _, word := range slices.Backward(words[3:]) {
		name, value, _ := strings.Cut(word, "=")
		flags[name] = value
	}

	var result agentResult
	switch secureOn, err := host.secureOnOf(pod); {
	case err != nil:
		result = agentFailure("PodFailed", "Cannot read the SecureOn password: %v.", err)
	case !pod.Spec.HostNetwork:
		result = agentFailure("PodFailed", "The pod is not on the host network.")
	case words[2] == "wake":
		result = relayPacket(flags, secureOn)
	case words[2] == "inspect":
		result = host.inspectByAgent(flags, container.SecurityContext)
	case words[2] == "preflight" && pod.Spec.HostPID:
		result = host.vetoByAgent(flags)
	case words[2] == "sleep" && pod.Spec.HostPID:
		if result = host.vetoByAgent(flags); !result.Veto {
			result = host.sleepByAgent(flags, secureOn)
		}
	default:
		result = agentFailure("PodFailed", "The agent cannot %s in this pod.", words[2])
	}
	if result.Reason != "" {
		exitCode = 1
	}
	text, _ := json.Marshal(result)
	return true, exitCode, string(text)
}

func (h *Host) secureOnOf(pod *corev1.Pod) ([]byte, error) {
	for _, variable := range pod.Spec.Containers[0].Env {
		if variable.Name != "POWERHOST_SECURE_ON" || variable.ValueFrom == nil || variable.ValueFrom.SecretKeyRef == nil {
			continue
		}
		ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
		ref := variable.ValueFrom.SecretKeyRef
		secret, err := h.options.Client.CoreV1().Secrets(pod.Namespace).Get(ctx, ref.Name, metav1.GetOptions{})
		cancel()
		if err != nil {
			return nil, err
		}
		return hex.DecodeString(string(secret.Data[ref.Key]))
	}
	return nil, nil
}

func (h *Host) vetoByAgent(flags map[string]string) agentResult {
	h.mu.Lock()
	defer h.mu.Unlock()
	_, evenIfInUse := flags["--even-if-in-use"]
	switch _, needsCard := flags["--needs-card"]; {
	case needsCard && flags["--arm-mac"] != h.cardAddress():
		return agentResult{Veto: true, Reason: "WakeNotArmed", Message: "The host's card has the address " + h.cardAddress() + "."}
	case evenIfInUse:
	case h.faults.Inhibited:
		return agentResult{Veto: true, Reason: "InUse", Message: `The host is in use: "backup" holds an inhibitor lock for "Backup is running".`}
	case h.faults.LoggedIn:
		return agentResult{Veto: true, Reason: "InUse", Message: "The host is in use: alice is logged in."}
	}
	return agentResult{}
}

func (h *Host) sleepByAgent(flags map[string]string, secureOn []byte) agentResult {
	bootID, call := flags["--boot-id"], flags["--state"]
	state := map[string]State{"PowerOff": Off, "Suspend": Suspended, "Hibernate": Hibernated}[call]
	var (
		report agentResult
		atOnce bool
	)
	r := h.duringBoot(bootID, func() result {
		if mac := flags["--arm-mac"]; mac == h.cardAddress() && !h.faults.NoEthtool {
			h.ethtool("eth0", net.HardwareAddr(secureOn).String(), true)
		} else if mac != "" {
			report.Warning = "Wake-on-LAN was not armed, so the host may not wake."
		}
		if state == "" || state != Off && h.faults.NoSystemctl {
			return failure(127, "Sleep verb %q is not supported", call)
		}
		atOnce = h.faults.DropOnShutdown
		return h.acceptSleep(state, call, true)
	})
	switch {
	case r.drop:
		return agentFailure("WrongHost", "The host has another boot ID than the drained Node, so it was left running.")
	case strings.Contains(r.stderr, "Sleep verb"), strings.Contains(r.stderr, "Access denied"):
		return agentFailure("NotSupported", "%s", strings.TrimSpace(r.stderr))
	case r.sleep == "":
		return agentFailure("ShutdownFailed", "%s", strings.TrimSpace(r.stderr))
	}
	h.announceShutdown()
	if atOnce {
		h.sleepDuring(bootID, state)
	} else {
		time.AfterFunc(agentHeadStart, func() { h.sleepDuring(bootID, state) })
	}
	return report
}

func relayPacket(flags map[string]string, secureOn []byte) agentResult {
	target := net.JoinHostPort(cmp.Or(flags["--broadcast-address"], flags["--address"]), cmp.Or(flags["--port"], "9"))
	to, err := netip.ParseAddrPort(target)
	if err != nil || !to.Addr().IsLoopback() {
		return agentFailure("WakeFailed", "No broadcast network of the relay holds %s.", target)
	}
	mac, err := net.ParseMAC(flags["--mac"])
	if err != nil {
		return agentFailure("WakeFailed", "Cannot build a magic packet: %v.", err)
	}
	conn, err := net.DialUDP("udp", nil, net.UDPAddrFromAddrPort(to))
	if err == nil {
		defer conn.Close()
		_, err = conn.Write(slices.Concat(bytes.Repeat([]byte{0xff}, 6), bytes.Repeat(mac, 16), secureOn))
	}
	if err != nil {
		return agentFailure("WakeFailed", "Cannot send a magic packet to %s.", target)
	}
	return agentResult{Detail: target + " from lo"}
}
