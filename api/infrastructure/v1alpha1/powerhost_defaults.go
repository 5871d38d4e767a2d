package v1alpha1

import (
	"cmp"
	"encoding/hex"
	"fmt"
	"net"
	"slices"
	"strings"
	"time"

	"k8s.io/utils/ptr"
)

// NodeName returns the name of the host's Node.
func (h *PowerHost) NodeName() string { return cmp.Or(h.Spec.NodeName, h.Name) }

// Mode returns the mode in force at now and, if that is an override with an
// end, the end. With an override that cannot be read it returns Unmanaged and
// an error: whoever wrote it wanted something other than spec.mode.
func (h *PowerHost) Mode(now time.Time) (mode HostMode, until time.Time, err error) {
	declared := cmp.Or(h.Spec.Mode, ModeAuto)
	override := strings.TrimSpace(h.Annotations[OverrideAnnotation])
	if override == "" {
		return declared, time.Time{}, nil
	}
	if end := strings.TrimSpace(h.Annotations[OverrideUntilAnnotation]); end != "" {
		if until, err = time.Parse(time.RFC3339, end); err != nil {
			return ModeUnmanaged, time.Time{}, fmt.Errorf("annotation %s is %.64q, not a time such as 2030-01-31T18:00:00Z", OverrideUntilAnnotation, end)
		}
		if !now.Before(until) {
			return declared, time.Time{}, nil
		}
	}
	for _, mode := range []HostMode{ModeAuto, ModeAlwaysOn, ModeAlwaysOff, ModeUnmanaged} {
		if strings.EqualFold(override, string(mode)) {
			return mode, until, nil
		}
	}
	return ModeUnmanaged, until, fmt.Errorf("annotation %s is %.64q, not Auto, AlwaysOn, AlwaysOff or Unmanaged", OverrideAnnotation, override)
}

// OverrideEnded reports whether the host has an end of an override that has passed.
func (h *PowerHost) OverrideEnded(now time.Time) bool {
	until, err := time.Parse(time.RFC3339, strings.TrimSpace(h.Annotations[OverrideUntilAnnotation]))
	return err == nil && !now.Before(until)
}

// Wake returns wakeSeconds, or its default for a host that was never timed.
func (t HostTimeouts) Wake() time.Duration { return seconds(cmp.Or(t.WakeSeconds, 600)) }

// WakeAfter returns wakeSeconds, or its default for a host with these timings.
func (t HostTimeouts) WakeAfter(timings Timings) time.Duration {
	if slowest := timings.SlowestWake(); t.WakeSeconds == 0 && slowest > 0 {
		return max(2*slowest, time.Minute)
	}
	return t.Wake()
}

// Shutdown returns shutdownSeconds, or its default.
func (t HostTimeouts) Shutdown() time.Duration { return seconds(cmp.Or(t.ShutdownSeconds, 180)) }

// Idle returns idleSeconds, or its default. Zero means for ever.
func (t HostTimeouts) Idle() time.Duration { return seconds(ptr.Deref(t.IdleSeconds, 600)) }

// After returns afterSeconds, or its default. Zero means never.
func (m HostMaintenance) After() time.Duration {
	return seconds(ptr.Deref(m.AfterSeconds, 30*24*60*60))
}

// Awake returns awakeSeconds, or its default.
func (m HostMaintenance) Awake() time.Duration { return seconds(cmp.Or(m.AwakeSeconds, 1800)) }

func seconds(n int32) time.Duration { return time.Duration(n) * time.Second }

var macSeparators = strings.NewReplacer(":", "", "-", "", ".", "")

// MAC returns macAddress, whichever way it is spelled.
func (w *WakeOnLAN) MAC() (net.HardwareAddr, error) {
	mac, err := hex.DecodeString(macSeparators.Replace(w.MACAddress))
	if err != nil || len(mac) != 6 {
		return nil, fmt.Errorf("%q is not a MAC address of six bytes", w.MACAddress)
	}
	return mac, nil
}

// UDPPort returns port, or its default.
func (w *WakeOnLAN) UDPPort() int { return int(cmp.Or(w.Port, 9)) }

// TCPPort returns port, or its default.
func (s *SSH) TCPPort() int { return int(cmp.Or(s.Port, 22)) }

// Does reports whether the job, which may be nil, can do action.
func (j *Job) Does(action JobAction) bool {
	return j != nil && (len(j.Actions) == 0 || slices.Contains(j.Actions, action))
}

// Timeout returns timeoutSeconds, or its default.
func (j *Job) Timeout() time.Duration { return seconds(cmp.Or(j.TimeoutSeconds, 120)) }

// Timeout returns timeoutSeconds, or its default.
func (j *Join) Timeout() time.Duration { return seconds(cmp.Or(j.TimeoutSeconds, 900)) }

// KeepsSystem reports whether the same system, and kubelet, runs after the sleep.
func (s SleepState) KeepsSystem() bool { return s == SleepSuspend || s == SleepHibernate }

// HasPlug reports whether the host's mains can be switched.
func (p PowerMethods) HasPlug() bool { return p.HTTP != nil && p.HTTP.Device == DevicePlug }

// SecretNames returns the names of the Secrets that the methods read, each once.
func (p PowerMethods) SecretNames() []string {
	var names []string
	add := func(ref SecretReference) {
		if ref.Name != "" && !slices.Contains(names, ref.Name) {
			names = append(names, ref.Name)
		}
	}
	if p.WakeOnLAN != nil {
		add(p.WakeOnLAN.SecureOnRef)
	}
	if p.SSH != nil {
		add(p.SSH.CredentialsRef)
	}
	if p.Redfish != nil {
		add(p.Redfish.CredentialsRef)
	}
	if p.IPMI != nil {
		add(p.IPMI.CredentialsRef)
	}
	if p.HetznerRobot != nil {
		add(p.HetznerRobot.CredentialsRef)
	}
	if p.HTTP != nil {
		add(p.HTTP.CredentialsRef)
	}
	return names
}
