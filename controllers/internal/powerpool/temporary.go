package powerpool

import (
	"context"
	"crypto/sha256"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/controllers/external"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/controllers/internal/reconciler"
)

// +kubebuilder:rbac:groups=cluster.x-k8s.io,resources=machines,verbs=create
// +kubebuilder:rbac:groups=infrastructure.cluster.x-k8s.io,resources=powermachines,verbs=create
// +kubebuilder:rbac:groups=bootstrap.cluster.x-k8s.io,resources=*,verbs=get;create

const (
	// originAnnotation on a temporary Machine says what it was made from.
	originAnnotation = "powerhost.cluster.x-k8s.io/prejoin-origin"
	// longestStem keeps the names of the Machine and its parts fit for a label's value.
	longestStem = 49
)

// temporaryName is the same for each of a pool's temporary Machines, so the API server refuses a second one.
func temporaryName(powerPool *infrav1.PowerPool) string {
	stem := powerPool.Name
	if len(stem) > longestStem {
		hash := fmt.Sprintf("%.5x", sha256.Sum256([]byte(stem)))
		stem = stem[:longestStem-len(hash)] + hash
	}
	return stem + "-prejoin"
}

// origin stands for the parts of a Machine template that decide which host is joined, and how.
func origin(spec *clusterv1.MachineSpec) string {
	return strings.Join([]string{
		spec.Version, spec.FailureDomain, spec.InfrastructureRef.Name,
		spec.Bootstrap.ConfigRef.Kind, spec.Bootstrap.ConfigRef.Name, ptr.Deref(spec.Bootstrap.DataSecretName, ""),
	}, ",")
}

// newTemporaryMachine has the spec of the target's Machines. It has none of their
// labels, so nothing counts it as one of them.
func newTemporaryMachine(s *scope, host string) *clusterv1.Machine {
	machine := &clusterv1.Machine{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: s.pool.Namespace, Name: temporaryName(s.pool),
			Labels:          map[string]string{clusterv1.ClusterNameLabel: s.cluster.Name},
			Annotations:     map[string]string{infrav1.PrejoinAnnotation: host, originAnnotation: origin(s.target.machine)},
			OwnerReferences: []metav1.OwnerReference{controlledBy(s.pool, infrav1.GroupVersion.String(), "PowerPool")},
		},
		Spec: *s.target.machine.DeepCopy(),
	}
	if filter, filtered := s.pool.Labels[clusterv1.WatchLabel]; filtered {
		machine.Labels[clusterv1.WatchLabel] = filter
	}
	machine.Spec.ClusterName = s.cluster.Name

	// The parts have a name of their own, so that they never meet what the last
	// Machine has left to the garbage collector, such as its bootstrap data.
	name := machine.Name + "-" + rand.String(5)
	for _, ref := range []*clusterv1.ContractVersionedObjectReference{&machine.Spec.InfrastructureRef, &machine.Spec.Bootstrap.ConfigRef} {
		if ref.IsDefined() {
			ref.Kind, ref.Name = strings.TrimSuffix(ref.Kind, clusterv1.TemplateSuffix), name
		}
	}
	return machine
}

func controlledBy(owner client.Object, apiVersion, kind string) metav1.OwnerReference {
	return metav1.OwnerReference{APIVersion: apiVersion, Kind: kind, Name: owner.GetName(), UID: owner.GetUID(), Controller: ptr.To(true)}
}

// partsOf returns the templates of a Machine's parts. That of the PowerMachine
// is last, so a Machine that has one has all.
func (r *Reconciler) partsOf(ctx context.Context, s *scope) ([]*unstructured.Unstructured, error) {
	var templates []*unstructured.Unstructured
	for _, ref := range []clusterv1.ContractVersionedObjectReference{s.target.machine.Bootstrap.ConfigRef, s.target.machine.InfrastructureRef} {
		if !ref.IsDefined() {
			continue
		}
		template, err := r.template(ctx, s.pool.Namespace, ref)
		switch {
		case apierrors.IsNotFound(err) || meta.IsNoMatchError(err):
			return nil, reconciler.Because(infrav1.PrejoinBlockedReason, "%s %s, which %s names, does not exist. Install its provider and create it.", ref.Kind, ref.Name, s.target)
		case apierrors.IsForbidden(err):
			return nil, reconciler.Because(infrav1.PrejoinBlockedReason, "The manager may not read %s %s. Let its ServiceAccount get and create the kinds of %s.", ref.Kind, ref.Name, ref.APIGroup)
		case err != nil:
			return nil, err
		}
		templates = append(templates, template)
	}
	return templates, nil
}

// template reads the version that the API server prefers. That of the contract
// would take the right to read every CRD.
func (r *Reconciler) template(ctx context.Context, namespace string, ref clusterv1.ContractVersionedObjectReference) (*unstructured.Unstructured, error) {
	mapping, err := r.Client.RESTMapper().RESTMapping(ref.GroupKind())
	if err != nil {
		return nil, fmt.Errorf("finding the kind %s: %w", ref.Kind, err)
	}
	return external.Get(ctx, r.Uncached, &corev1.ObjectReference{
		APIVersion: mapping.GroupVersionKind.GroupVersion().String(), Kind: ref.Kind, Namespace: namespace, Name: ref.Name,
	})
}

// createParts clones the templates for a Machine. It owns them from the start, so none is ever an orphan.
func (r *Reconciler) createParts(ctx context.Context, machine *clusterv1.Machine, templates []*unstructured.Unstructured) error {
	for _, template := range templates {
		part, err := external.GenerateTemplate(&external.GenerateTemplateInput{
			Template:    template,
			TemplateRef: &corev1.ObjectReference{APIVersion: template.GetAPIVersion(), Kind: template.GetKind(), Name: template.GetName()},
			Namespace:   machine.Namespace, Name: machine.Spec.InfrastructureRef.Name, ClusterName: machine.Spec.ClusterName,
			OwnerRef:    ptr.To(controlledBy(machine, clusterv1.GroupVersion.String(), "Machine")),
			Labels:      machine.Labels,
			Annotations: map[string]string{infrav1.PrejoinAnnotation: machine.Annotations[infrav1.PrejoinAnnotation]},
		})
		if err == nil {
			err = r.Client.Create(ctx, part)
		}
		if client.IgnoreAlreadyExists(err) != nil {
			return fmt.Errorf("copying %s %s: %w", template.GetKind(), template.GetName(), err)
		}
	}
	return nil
}
