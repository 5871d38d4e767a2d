package powerhost

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/fleet"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/ledger"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/survey"
)

// +kubebuilder:rbac:groups=infrastructure.cluster.x-k8s.io,resources=powerhostarchives,verbs=get;create;update

// archive keeps the savings of a record that is about to lose its finalizer. object is nil if the PowerHost has gone.
func (r *Reconciler) archive(ctx context.Context, object *infrav1.PowerHost, record *infrav1.PowerHostRecord) error {
	if !controllerutil.ContainsFinalizer(record, infrav1.Finalizer) || metav1.HasAnnotation(record.ObjectMeta, deleteForMoveAnnotation) {
		return nil
	}
	gone := &infrav1.PowerHost{ObjectMeta: metav1.ObjectMeta{Namespace: record.Namespace, Name: record.Name}, Spec: infrav1.PowerHostSpec{ClusterName: record.Labels[recordClusterLabel]}}
	host := survey.Host{Host: fleet.Host{PowerHost: cmp.Or(object, gone), Record: record}}
	if ledger.Archive(host, r.Clock.Now()).Spec.Total == (infrav1.Saved{}) {
		return nil
	}
	all, err := survey.Take(ctx, r.Client, record.Namespace)
	if err != nil {
		return err
	}
	if i := slices.IndexFunc(all.Hosts, func(other survey.Host) bool { return other.Name == record.Name }); i >= 0 {
		host.Pool = all.Hosts[i].Pool
	}

	archive, older := ledger.Archive(host, r.Clock.Now()), &infrav1.PowerHostArchive{}
	if err = r.Uncached.Get(ctx, client.ObjectKeyFromObject(archive), older); err == nil {
		ledger.Merge(&archive.Spec, &older.Spec)
		archive.ObjectMeta = older.ObjectMeta
		err = r.Client.Update(ctx, archive)
	} else if apierrors.IsNotFound(err) {
		err = r.Client.Create(ctx, archive)
	}
	if err == nil || hasNoPlace(err) {
		return nil
	}
	return fmt.Errorf("keeping the host's savings: %w", err)
}

// hasNoPlace reports whether the archives are being deleted too, with their namespace or their CRD.
func hasNoPlace(err error) bool {
	return apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause) || apierrors.IsNotFound(err) || apierrors.IsMethodNotSupported(err) || meta.IsNoMatchError(err) ||
		(apierrors.IsForbidden(err) && strings.Contains(err.Error(), "definition is terminating"))
}
