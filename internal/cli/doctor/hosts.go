package doctor

import (
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/clock"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/annotations"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power/hetzner"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power/methods"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power/podrun"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/survey"
)

var (
	secretReasons = []string{infrav1.SecretNotFoundReason, infrav1.SecretInvalidReason}
	// loginReasons are what only the manager can find, by trying.
	loginReasons = []string{
		infrav1.AuthenticationFailedReason, infrav1.HostKeyInvalidReason, infrav1.HostKeyMismatchReason, infrav1.SudoFailedReason, infrav1.TLSFailedReason,
	}
	// passingReasons are faults that usually end by themselves, or that someone means.
	passingReasons = []string{
		infrav1.WentDarkReason, infrav1.InUseElsewhereReason, infrav1.NodeNotReadyReason, infrav1.RateLimitedReason, infrav1.PowerLimitedReason,
		infrav1.ReleasingReason, infrav1.ReleasedReason, clusterv1.InternalErrorReason,
	}
)

func checkCredentials(s *snapshot) []finding {
	var findings []finding
	for _, host := range s.Hosts {
		o := hostObject(host)
		fault, err := s.secretFault(host)
		if err != nil {
			findings = append(findings, o.unread("Its Secrets", err))
		}
		switch ready := falseCondition(host.Status.Conditions, clusterv1.ReadyCondition); {
		case fault != nil:
			findings = append(findings, o.fault("%s", fault.Message).fix("Mend the Secret. The manager tries it at once."))
		case ready != nil && (slices.Contains(secretReasons, ready.Reason) || slices.Contains(loginReasons, ready.Reason)):
			findings = append(findings, o.reports(failed, ready))
		}
	}
	return findings
}

// secretFault reads a host's Secrets as the manager does, so that a fault shows
// without a manager, and behind any other that the Ready condition holds.
func (s *snapshot) secretFault(host survey.Host) (*power.Fault, error) {
	secrets := methods.Secrets{}
	for _, name := range host.Spec.Power.SecretNames() {
		secret := s.secrets[types.NamespacedName{Namespace: host.Namespace, Name: name}]
		if secret.err != nil {
			return nil, secret.err
		}
		secrets[name] = secret.value
	}
	fault := methods.New(host.PowerHost, secrets, methods.Surroundings{
		Drivers:  methods.Network{},
		Lockouts: power.NewLockouts(clock.RealClock{}), Robot: &hetzner.Accounts{},
		// No method is called, and the lack of an image would hide a later fault.
		Workload: podrun.Workload{Image: "unused"},
	}).Fault()
	if fault == nil || !slices.Contains(secretReasons, fault.Reason) {
		return nil, nil
	}
	return fault, nil
}

func checkHosts(s *snapshot) []finding {
	var findings []finding
	for _, host := range s.Hosts {
		o, conditions := hostObject(host), host.Status.Conditions
		switch ready := meta.FindStatusCondition(conditions, clusterv1.ReadyCondition); {
		case ready == nil, ready.Status == metav1.ConditionUnknown && ready.Reason == infrav1.ObservingReason:
			findings = append(findings, o.unchecked("The manager does not know the host's state yet.").fix("Run this again in a minute."))
		case slices.Contains(secretReasons, ready.Reason), slices.Contains(loginReasons, ready.Reason),
			ready.Reason == infrav1.ClusterNotFoundReason && s.cluster(host.Namespace, host.ClusterName()) == nil:
			// Other checks have these.
		case ready.Reason == infrav1.ManagerRunsHereReason, ready.Reason == infrav1.LastRelayReason, ready.Reason == infrav1.InUseReason,
			ready.Reason == infrav1.RunsEssentialsReason, slices.Contains(passingReasons, ready.Reason):
			findings = append(findings, o.reports(warning, ready))
		case ready.Status != metav1.ConditionTrue:
			findings = append(findings, o.reports(failed, ready))
		}
		if kubelet := falseCondition(conditions, infrav1.KubeletValidCondition); kubelet != nil {
			level := failed
			if host.Spec.Join != nil && kubelet.Reason == infrav1.CertificateExpiredReason {
				level = warning // Its next Machine joins it again.
			}
			findings = append(findings, o.reports(level, kubelet))
		}
		if claimable := falseCondition(conditions, infrav1.ClaimableCondition); claimable != nil && claimable.Reason == infrav1.CordonedReason {
			findings = append(findings, o.reports(warning, claimable))
		}
		if text := host.SleepWarning(); text != "" {
			findings = append(findings, o.warning("It may not wake. At its last shutdown: %s", text).
				fix("Try it while someone can reach its button.").run("kubectl powerhost test -n "+o.Namespace+" "+o.Name))
		}
		findings = append(findings, pausedByHand(o, host.PowerHost)...)
	}
	return findings
}

func pausedByHand(o object, paused metav1.Object) []finding {
	if !annotations.HasPaused(paused) {
		return nil
	}
	return []finding{o.warning("It is paused, so the provider does not act on it.").fix("Resume it when you are done.").
		run(o.kubectl("annotate", clusterv1.PausedAnnotation+"-"))}
}

func checkHostsHavePools(s *snapshot) []finding {
	var findings []finding
	for _, host := range s.Hosts {
		// A host with join may be a spare, or be meant for a control plane.
		if host.Pool == nil && !host.Claimed() && host.Spec.Join == nil && s.lastingMode(host.PowerHost) == infrav1.ModeAuto {
			findings = append(findings, hostObject(host).warning("No pool selects it, so it is not scaled. Its labels are: %s.", labels.FormatLabels(host.Labels)).
				fix("Give it the labels that the hostSelector of a pool's PowerMachineTemplate asks for, or set spec.mode to Unmanaged."))
		}
	}
	return findings
}

// lastingMode returns the mode of a host once an override with an end has ended.
func (s *snapshot) lastingMode(host *infrav1.PowerHost) infrav1.HostMode {
	mode, until, _ := host.Mode(s.now)
	if !until.IsZero() {
		mode, _, _ = host.Mode(until)
	}
	return mode
}

func checkMachines(s *snapshot) []finding {
	// Any other reason is a step on the way, or repeats that of the host.
	levels := map[string]severity{
		infrav1.NoHostAvailableReason: warning, infrav1.HostLostReason: failed,
		infrav1.BootstrapDataRefusedReason: failed, infrav1.InvalidHostSelectorReason: failed,
	}
	var findings []finding
	for i := range s.powerMachines.Items {
		machine := &s.powerMachines.Items[i]
		if ready := falseCondition(machine.Status.Conditions, clusterv1.ReadyCondition); ready != nil && levels[ready.Reason] != "" {
			findings = append(findings, named("PowerMachine", machine).reports(levels[ready.Reason], ready))
		}
	}
	return findings
}
