package powerhost

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/fleet"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/host"
)

// reportOutcomes tells users and the plugin what they would otherwise need the record for.
// In a plain cycle all of it changes only with the state, and so costs no write.
func reportOutcomes(status *infrav1.PowerHostStatus, object *infrav1.PowerHost, step *host.Step) {
	record := &step.Record
	status.Kubelet.Hung = !record.HungSince.IsZero()
	status.Join, status.LastFailure = infrav1.JoinStatus{}, infrav1.FailureStatus{}
	if object.Spec.Join != nil {
		status.Join = infrav1.JoinStatus{
			Joined:       fleet.Host{PowerHost: object, Record: &infrav1.PowerHostRecord{Spec: *record}}.Joined(),
			ControlPlane: record.Membership != nil && record.Membership.Bootstrap.ControlPlane,
			Vacant:       record.Vacancy != nil,
		}
	}
	if failure := record.Failure; failure != nil {
		status.LastFailure = infrav1.FailureStatus{Reason: failure.Reason, Message: failure.Message, Time: failure.Time}
	}
	status.Shutdown = describeShutdown(record, step.Conditions.Ready)
}

func describeShutdown(record *infrav1.PowerHostRecordSpec, ready host.Verdict) infrav1.ShutdownStatus {
	shutdown := record.Shutdown
	switch {
	case shutdown == nil:
	case record.State == infrav1.StateAsleep:
		status := infrav1.ShutdownStatus{Outcome: infrav1.ShutdownGraceful, Warning: shutdown.Warning}
		if shutdown.Forced {
			status.Outcome = infrav1.ShutdownForced
		} else if shutdown.SentTime.IsZero() {
			status.Outcome = infrav1.ShutdownUnrequested
		}
		return status
	case ready.Status == metav1.ConditionFalse && shutdown.AttemptTime.IsZero() && shutdown.SentTime.IsZero():
		return infrav1.ShutdownStatus{Outcome: infrav1.ShutdownUndelivered}
	}
	return infrav1.ShutdownStatus{}
}
