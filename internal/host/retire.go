package host

import (
	"fmt"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
)

// A host is retired by the mode AlwaysOff and an annotation. It goes to sleep like any other,
// but its Node goes for good. Whoever asked then deletes the PowerHost.

// Retirement is whether a person has asked for that.
type Retirement int

const (
	// InService is a host that is not to be retired.
	InService Retirement = iota
	// Retire gives up the Node once the host is known to be off, unless something hangs on it.
	Retire
	// ForceRetire takes the person's word that a silent host is off, and that nothing on it is needed.
	ForceRetire
)

// followRetirement drops the settings that are for a host that will be back.
func (s *Snapshot) followRetirement() {
	if s.Mode != infrav1.ModeAlwaysOff {
		s.Retirement = InService
	}
	if s.Retirement != InService {
		s.SleepState, s.NodePolicy = infrav1.SleepPowerOff, infrav1.NodePolicyDelete
	}
}

// retiring reports whether nothing is left to do but give up the Node.
func (f *facts) retiring() bool {
	return f.Retirement != InService && f.record.Claim == nil && f.down()
}

func (f *facts) forcedOut() bool {
	return f.Retirement == ForceRetire && f.retiring() && f.inCharge && f.dead && !f.Node.Marks.Protected
}

// retirement says how that stands, or is nil while it is under way.
func (f *facts) retirement() *Verdict {
	const force = "kubectl powerhost retire --force"
	switch tie := f.whyKeepNode(); {
	case !f.retiring(), !f.seesCluster:
	case !f.Node.Exists, !f.ownsNode():
		return no(infrav1.RetiredReason, "The host is off, and its Node is gone. Delete the PowerHost.")
	case f.Retirement == ForceRetire:
	case tie != nil:
		return no(infrav1.RetirementBlockedReason, fmt.Sprintf("%s If nothing on it is needed any more, run %s.", tie.Message, force))
	case !f.knownOff() && f.reading != power.Off && (f.reading != "" || f.dark):
		return no(infrav1.RetirementBlockedReason, "Only its silence says that the host is off, so its Node stays. Once you have seen that it is, run "+force+".")
	}
	return nil
}
