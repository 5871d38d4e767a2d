package host

import (
	"cmp"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
)

// ScopeKind is how much the provider may do to a host.
type ScopeKind int

const (
	// Active allows whatever the host's mode does.
	Active ScopeKind = iota
	// Paused allows nothing but observing. Not even the record may be written.
	Paused
	// Refused is a host that must never be claimed or switched.
	Refused
	// Ending is a host that is being deleted, or whose namespace, Cluster or
	// control plane is, or is missing. It is let go of as it is.
	Ending
)

// Scope is how much the provider may do to a host, and why.
type Scope struct {
	Kind ScopeKind
	// Reason and Message explain any kind but Active.
	Reason, Message string
	// hostDeleted is set when it is the PowerHost itself that is going, and its Cluster lives on.
	hostDeleted bool
}

// Scope returns that of the first check of the gate that limits it.
func (s *Surroundings) Scope() Scope {
	for i := range gate {
		if gate[i].at != always {
			break
		}
		if scope := gate[i].scope(s); scope != nil {
			return *scope
		}
	}
	return Scope{}
}

// sparesNodes reports whether Cluster API will leave a Machine's Node, because the Cluster or its control plane is going or gone.
func (s *Surroundings) sparesNodes() bool {
	return s.Cluster.Missing || s.Cluster.Deleting || s.ControlPlane.Missing || s.ControlPlane.Deleting
}

func paused(holds bool, message string) *Scope {
	if !holds {
		return nil
	}
	return &Scope{Kind: Paused, Reason: clusterv1.PausedReason, Message: message}
}

func deleting(object Object, what string) *Scope {
	if !object.Deleting {
		return nil
	}
	return &Scope{Kind: Ending, Reason: infrav1.ReleasingReason, Message: "The " + what + " is being deleted."}
}

func missing(object Object) *Scope {
	if !object.Missing {
		return nil
	}
	return &Scope{Kind: Ending, Reason: infrav1.ClusterNotFoundReason, Message: object.Name + " does not exist in this namespace. The host is left as it is until it does."}
}

func notMoved(s *Surroundings) *Scope {
	return cmp.Or(paused(s.Moved, "The PowerHost has been moved to another management cluster."),
		paused(s.AwaitsRecord, "The PowerHost has been moved or restored. Waiting up to two minutes for its PowerHostRecord."))
}

func clusterExists(s *Surroundings) *Scope { return missing(s.Cluster) }
func clusterNotPaused(s *Surroundings) *Scope {
	return paused(s.Cluster.Paused, "The Cluster is paused.")
}
func clusterStays(s *Surroundings) *Scope   { return deleting(s.Cluster, "Cluster") }
func namespaceStays(s *Surroundings) *Scope { return deleting(s.Namespace, "namespace") }

func hostStays(s *Surroundings) *Scope {
	scope := deleting(s.Host, "PowerHost")
	if scope != nil {
		scope.hostDeleted = s.Cluster.Name != ""
	}
	return scope
}

func controlPlaneStays(s *Surroundings) *Scope {
	return cmp.Or(missing(s.ControlPlane), deleting(s.ControlPlane, "control plane object"))
}

func crdsStay(s *Surroundings) *Scope {
	if s.DeletedCRD == "" {
		return nil
	}
	return deleting(Object{Deleting: true}, "CRD "+s.DeletedCRD)
}

func nothingPaused(s *Surroundings) *Scope {
	const annotated = " has the annotation " + clusterv1.PausedAnnotation + "."
	return cmp.Or(paused(s.ControlPlane.Paused, "The control plane object is paused."), paused(s.Host.Paused, "The PowerHost"+annotated),
		paused(s.Machine.Paused, "The Machine"+annotated), paused(s.PowerMachine.Paused, "The PowerMachine"+annotated))
}

func noTwin(s *Surroundings) *Scope {
	if s.Twin == "" {
		return nil
	}
	return &Scope{Kind: Refused, Reason: infrav1.DuplicateHostReason, Message: s.Twin}
}

func noControlPlaneNode(s *Surroundings) *Scope {
	if !s.ControlPlaneNode {
		return nil
	}
	return &Scope{Kind: Refused, Reason: infrav1.ControlPlaneNodeReason,
		Message: "The Node belongs to the control plane, so the host is never claimed or switched. Delete the PowerHost."}
}

// followCharge takes a host on when it is first claimed or woken. Of one that the provider
// may not switch, it forgets whatever would have it switched later on old grounds.
func followCharge(f *facts, g goal) move {
	shutdown := f.record.Shutdown
	switch {
	case f.inCharge && !f.managed() && (g.aim == beAwake || f.Retirement != InService || (f.record.Claim != nil && f.Claim != Void)):
		return change("it is claimed or woken for the first time", func(r *record) {
			r.ManagedSince = f.stamp()
			// Whoever has just asked for the wake knows of their cordon.
			if f.WakeRequest != "" && f.cordonedByOthers() {
				r.Repair = &infrav1.Repair{WakeRequest: f.WakeRequest, Ended: true}
			}
		})
	case f.inCharge, f.scope.Kind == Paused:
	case f.record.Stay != nil, f.record.Vacancy != nil:
		return change("the provider may not switch it", func(r *record) { r.Stay, r.Vacancy = nil, nil })
	case f.in(infrav1.StateAsleep) && f.Mode == infrav1.ModeUnmanaged && shutdown != nil && shutdown.WakeTime.IsZero():
		return change("others may start it", func(r *record) { outdateShutdown(r, f.stamp()) })
	case !f.managed(), f.record.Claim != nil:
	case f.scope.Kind == Ending && f.unmarked(), f.Mode == infrav1.ModeUnmanaged && f.HasDisownAnnotation:
		// If the host is enrolled again, it is a stranger.
		return change("it has been let go of", func(r *record) { r.ManagedSince = metav1.MicroTime{} })
	}
	return move{}
}
