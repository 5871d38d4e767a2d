package simulation

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/simulation/hardware"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/simulation/kube"
)

const (
	sshSecret    = "ssh"
	deviceSecret = "device"
	jobTemplate  = "switch"
	poolLabel    = "pool"
	lanLabel     = "lan"
)

// HostOption changes a host's hardware or its PowerHost. Without any, it has Wake-on-LAN and SSH.
type HostOption struct {
	machine func(*hardware.Options)
	// host runs once the hardware exists.
	host func(*Host)
}

// Hardware changes the machine.
func Hardware(edit func(*hardware.Options)) HostOption { return HostOption{machine: edit} }

// Spec changes the PowerHost.
func Spec(edit func(*infrav1.PowerHostSpec)) HostOption {
	return HostOption{host: func(h *Host) { edit(&h.Object.Spec) }}
}

// InPool puts the host into a pool other than PoolName.
func InPool(pool string) HostOption {
	return HostOption{host: func(h *Host) { h.Object.Labels[poolLabel] = pool }}
}

// Priority sets spec.priority.
func Priority(n int32) HostOption { return Spec(func(s *infrav1.PowerHostSpec) { s.Priority = &n }) }

// Mode sets spec.mode.
func Mode(mode infrav1.HostMode) HostOption {
	return Spec(func(s *infrav1.PowerHostSpec) { s.Mode = mode })
}

// SleepState sets spec.sleepState.
func SleepState(state infrav1.SleepState) HostOption {
	return Spec(func(s *infrav1.PowerHostSpec) { s.SleepState = state })
}

// IdleSeconds sets that timeout.
func IdleSeconds(n int32) HostOption {
	return Spec(func(s *infrav1.PowerHostSpec) { s.Timeouts.IdleSeconds = &n })
}

// WakeSeconds sets that timeout.
func WakeSeconds(n int32) HostOption {
	return Spec(func(s *infrav1.PowerHostSpec) { s.Timeouts.WakeSeconds = n })
}

// ShutdownSeconds sets that timeout.
func ShutdownSeconds(n int32) HostOption {
	return Spec(func(s *infrav1.PowerHostSpec) { s.Timeouts.ShutdownSeconds = n })
}

// BootTime is 30 s by default.
func BootTime(d time.Duration) HostOption {
	return Hardware(func(o *hardware.Options) { o.BootTime = d })
}

// ShutdownTime is 8 s by default.
func ShutdownTime(d time.Duration) HostOption {
	return Hardware(func(o *hardware.Options) { o.ShutdownTime = d })
}

// OnLAN puts the host on a LAN other than the manager's, and labels its Node so.
func OnLAN(lan string) HostOption {
	return Hardware(func(o *hardware.Options) { o.LAN, o.Labels[lanLabel] = lan, lan })
}

// Relayed is OnLAN for a host whose magic packets come from another Node there.
func Relayed(lan string) HostOption {
	return HostOption{machine: OnLAN(lan).machine, host: func(h *Host) {
		h.Object.Spec.Power.WakeOnLAN.Relay = &infrav1.WakeOnLANRelay{NodeSelector: map[string]string{lanLabel: lan}}
	}}
}

// The options without a parameter. Those that add a method remove none.
var (
	KeepNode    = Spec(func(s *infrav1.PowerHostSpec) { s.NodePolicy = infrav1.NodePolicyKeep })
	NoSSH       = Spec(func(s *infrav1.PowerHostSpec) { s.Power.SSH = nil })
	NoWakeOnLAN = Spec(func(s *infrav1.PowerHostSpec) { s.Power.WakeOnLAN = nil })
	NodePod     = Spec(func(s *infrav1.PowerHostSpec) { s.Power.NodePod = &infrav1.NodePod{} })
	Redfish     = HostOption{host: (*Host).addRedfish}
	IPMI        = HostOption{host: (*Host).addIPMI}
	Plug        = HostOption{host: (*Host).addPlug}
	MeteredPlug = HostOption{host: (*Host).addMeteredPlug}
	Job         = HostOption{host: (*Host).addJob}
	// Unjoined is a host that its first Machine joins.
	Unjoined = HostOption{
		machine: func(o *hardware.Options) { o.Unjoined = true },
		host:    func(h *Host) { h.Object.Spec.ClusterName, h.Object.Spec.Join = "", &infrav1.Join{} },
	}
)

func (h *Host) addBMC() (name string) {
	name = "bmc-" + h.Name() + ".invalid"
	if h.BMC == nil {
		h.BMC = h.site.Fleet.NewDevice(h.Host, Password, name, "https://"+name)
	}
	return name
}

func (h *Host) addRedfish() {
	h.Object.Spec.Power.Redfish = &infrav1.Redfish{Address: "https://" + h.addBMC(), CredentialsRef: infrav1.SecretReference{Name: deviceSecret}}
}

func (h *Host) addIPMI() {
	h.Object.Spec.Power.IPMI = &infrav1.IPMI{Address: h.addBMC(), CredentialsRef: infrav1.SecretReference{Name: deviceSecret}}
}

func (h *Host) plugRequest(path string) infrav1.HTTPRequest {
	return infrav1.HTTPRequest{URL: "http://plug-" + h.Name() + ".invalid/" + path}
}

// addPlug begins with the mains off: the provider cycles a plug only when it knows that the host is down.
func (h *Host) addPlug() {
	h.Plug = h.site.Fleet.NewDevice(h.Host, "", h.plugRequest("on").URL)
	h.Plug.SwitchMains(false)
	h.Object.Spec.Power.HTTP = &infrav1.HTTP{
		Device: infrav1.DevicePlug, PowerOn: h.plugRequest("on"), PowerOff: new(h.plugRequest("off")),
		State: &infrav1.HTTPState{HTTPReading: infrav1.HTTPReading{HTTPRequest: h.plugRequest("state")}, OnValues: []string{"on"}, OffValues: []string{"off"}},
	}
}

func (h *Host) addMeteredPlug() {
	h.addPlug()
	h.Object.Spec.Power.HTTP.Watts = &infrav1.HTTPWatts{HTTPReading: infrav1.HTTPReading{HTTPRequest: h.plugRequest("watts")}, OffBelow: new(resource.MustParse("10"))}
}

func (h *Host) addJob() {
	s := h.site
	h.Object.Spec.Power.Job = &infrav1.Job{PodTemplateRef: infrav1.PodTemplateReference{Name: jobTemplate}, Actions: []infrav1.JobAction{infrav1.JobWake, infrav1.JobSleep}}
	if kube.Get[corev1.PodTemplate](s.Store, Namespace, jobTemplate) == nil {
		s.Create(&corev1.PodTemplate{ObjectMeta: s.Meta(jobTemplate), Template: podTemplate(jobTemplate)})
	}
}
