package reconciler

import (
	"context"
	"fmt"
	"hash/crc32"
	"strings"

	corev1 "k8s.io/api/core/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/controllers/internal/objects"
)

// +kubebuilder:rbac:groups=events.k8s.io,resources=events,verbs=create;patch

// maxNote is the longest text that the API server takes in an Event.
const maxNote = 1024

// Notice records and logs something that happened as it should.
func (b Base) Notice(ctx context.Context, object client.Object, reason, note string) {
	b.event(ctx, object, corev1.EventTypeNormal, reason, note)
}

// Warn records and logs something that needs a person's attention.
func (b Base) Warn(ctx context.Context, object client.Object, reason, note string) {
	b.event(ctx, object, corev1.EventTypeWarning, reason, note)
}

func (b Base) event(ctx context.Context, object client.Object, kind, reason, note string) {
	ctrl.LoggerFrom(ctx).Info(note, "reason", reason)
	// The API server would refuse it.
	if namespace, _ := objects.Find[corev1.Namespace](ctx, b.Client, "", object.GetNamespace()); namespace != nil && objects.Deleting(namespace) {
		return
	}
	if len(note) > maxNote {
		note = strings.ToValidUTF8(note[:maxNote-3], "") + "..."
	}
	// The recorder takes an Event that differs only in its note for a repeat, and drops the note.
	action := fmt.Sprintf("%s-%08x", reason, crc32.ChecksumIEEE([]byte(note)))
	b.Recorder.Eventf(object, nil, kind, reason, action, "%s", note)
}

// LogDecision logs at -v=2 what a reconcile has decided, and why.
func LogDecision(ctx context.Context, decision, reason string, keysAndValues ...any) {
	if log := ctrl.LoggerFrom(ctx).V(2); log.Enabled() {
		log.WithCallDepth(1).WithValues("decision", decision, "reason", reason).Info("Decided", keysAndValues...)
	}
}
