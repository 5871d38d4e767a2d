package powerlimit

import (
	"context"
	"errors"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/cluster-api/util/annotations"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/controllers/internal/objects"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/controllers/internal/reconciler"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/fleet"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/limit"
)

// shed writes the notes. A cache only tells that there are any to write, since one that is behind would shed a host too many.
func (r *Reconciler) shed(ctx context.Context, s *scope) error {
	if s.cluster == nil || objects.Deleting(s.cluster) || s.clusterPaused() || len(s.notes(s.limits, s.hosts)) == 0 {
		return nil
	}
	limits, err := r.Limits(ctx, r.Uncached, s.key.Namespace, s.now)
	if err != nil {
		return err
	}
	hosts, err := r.ReadHosts(ctx, r.Uncached, s.key.Namespace)
	if err != nil {
		return err
	}
	for _, record := range s.notes(limits.Of(s.key.Name), hosts) {
		reconciler.LogDecision(ctx, "change a host's note", "a ceiling", "PowerHost", record.Name, "shed", record.Spec.Shed)
		err = errors.Join(err, client.IgnoreNotFound(r.UpdateRecord(ctx, record)))
	}
	return err
}

// notes returns copies of the records that are to change. A host drops the note of a limit that has gone.
func (s *scope) notes(limits limit.Set, hosts []fleet.Host) (changed []*infrav1.PowerHostRecord) {
	shed := limits.Shed(hosts, s.now)
	for _, host := range hosts {
		note, by := host.Shed(), shed[host.Name]
		switch {
		case note == nil && by == "", note != nil && note.Limit == by, annotations.HasPaused(host):
		case note != nil && !slices.ContainsFunc(limits, func(l *limit.Limit) bool { return l.Name == note.Limit }):
		default:
			record := host.Record.DeepCopy()
			if record.Spec.Shed = (&infrav1.Shed{Limit: by, Since: metav1.NewMicroTime(s.now)}); by == "" {
				record.Spec.Shed = nil
			}
			changed = append(changed, record)
		}
	}
	return changed
}
