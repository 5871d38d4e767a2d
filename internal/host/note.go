package host

import (
	"cmp"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/membership"
)

// note makes r a copy of the record, with what has been read, or found by a call. It decides nothing.
func note(r *record, in *Snapshot, now time.Time) {
	stored := in.Stored
	stored.Node = cmp.Or(in.Remembered, stored.Node)
	stored.DeepCopyInto(r)
	r.SSHHostKey = cmp.Or(in.Calls.HostKey, r.SSHHostKey)
	if !now.Before(r.KeepUntil.Time) {
		r.KeepUntil = metav1.MicroTime{}
	}
	membership.Note(r, in.Join)
	noteRequest(r, in, now)
	noteDevice(r, in)
	noteTies(r, in, now)
	noteDraw(r, in)
}

// noteDevice remembers a device that has called the running host off, until the next check or a change of spec.power.
func noteDevice(r *record, in *Snapshot) {
	switch last := in.Calls.Check; {
	case last.Fault != nil && last.Fault.Reason == infrav1.WrongHostReason:
		r.ForeignDevice = new(in.Devices)
	case !last.Finished.IsZero() && last.Fault == nil, r.ForeignDevice != nil && *r.ForeignDevice != in.Devices:
		r.ForeignDevice = nil
	}
}
