package adopt

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"

	controlplanev1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/controlplane/v1alpha1"
	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/cli/manifest"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/cli/plugin"
)

const (
	fluxPrune   = "kustomize.toolkit.fluxcd.io/prune"
	argoOptions = "argocd.argoproj.io/sync-options"
)

// bookkeeping is what the tools that apply an object write on it.
var bookkeeping = []string{
	corev1.LastAppliedConfigAnnotation, corev1.LabelMetadataName,
	"kustomize.toolkit.fluxcd.io/name", "kustomize.toolkit.fluxcd.io/namespace", "argocd.argoproj.io/tracking-id",
}

// passingFields are the fields of each kind's spec that controllers set, or people for a while.
var passingFields = map[string][]string{
	clusterv1.ClusterKind:                  {"controlPlaneEndpoint", "paused"},
	controlplanev1.AdoptedControlPlaneKind: {"controlPlaneEndpoint"},
	infrav1.MachineDeploymentKind:          {"replicas", "paused"},
	infrav1.MachineSetKind:                 {"replicas"},
	"Namespace":                            {"finalizers"},
}

// preferLive replaces each object that exists by what would declare it as it is,
// and marks all against pruning. It reads them untyped: applying an object
// without a field that this version does not know would remove the field.
func preferLive(ctx context.Context, reader client.Reader, documents []manifest.Document, notef func(string, ...any)) error {
	lists := map[string][]unstructured.Unstructured{}
	for i := range documents {
		wanted := documents[i].Object
		kind, err := apiutil.GVKForObject(wanted, plugin.Scheme)
		if err != nil {
			return err
		}
		key := kind.Kind + "/" + wanted.GetNamespace()
		// No Secret of the cluster's is ever printed.
		if _, listed := lists[key]; !listed && kind.Kind != "Secret" {
			list := &unstructured.UnstructuredList{}
			list.SetGroupVersionKind(kind.GroupVersion().WithKind(kind.Kind + "List"))
			if err := reader.List(ctx, list, client.InNamespace(wanted.GetNamespace())); err != nil {
				return fmt.Errorf("reading what exists: %w", err)
			}
			lists[key] = list.Items
		}
		if j := slices.IndexFunc(lists[key], func(u unstructured.Unstructured) bool { return u.GetName() == wanted.GetName() }); j >= 0 {
			live := &lists[key][j]
			if live.GetDeletionTimestamp() != nil {
				return fmt.Errorf("%s %s is being deleted; run adopt again when it is gone", kind.Kind, live.GetName())
			}
			declared := declare(live)
			if kind.Kind == "Namespace" {
				declared.SetLabels(labels.Merge(declared.GetLabels(), wanted.GetLabels()))
			}
			if _, pinned, _ := unstructured.NestedFieldNoCopy(declared.Object, "spec", "replicas"); pinned {
				notef("Warning: %s %s was applied with replicas, and Cluster API would scale it to 1 if they were dropped. "+
					"So the output has them too, and applying it later restores today's size.", kind.Kind, live.GetName())
			}
			if binding, ok := wanted.(*rbacv1.RoleBinding); ok {
				if err := noteUnbound(binding, live, notef); err != nil {
					return err
				}
			}
			documents[i].Object = declared
		} else if wanted.GetResourceVersion() != "" {
			return fmt.Errorf("%s %s was deleted just now; run adopt again", kind.Kind, wanted.GetName())
		}
		markAgainstPruning(documents[i].Object)
	}
	return nil
}

// noteUnbound warns of each subject that a binding was meant to have, and that it lacks as it exists.
func noteUnbound(wanted *rbacv1.RoleBinding, live *unstructured.Unstructured, notef func(string, ...any)) error {
	existing := &rbacv1.RoleBinding{}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(live.Object, existing); err != nil {
		return fmt.Errorf("reading RoleBinding %s: %w", live.GetName(), err)
	}
	for _, subject := range wanted.Subjects {
		if !slices.Contains(existing.Subjects, subject) {
			notef("Warning: RoleBinding %s exists without the ServiceAccount %s/%s, and is printed as it is, so the provider may be refused its pods. "+
				"Correct its subjects with: kubectl -n %s edit rolebinding %[1]s", wanted.Name, subject.Namespace, subject.Name, wanted.Namespace)
		}
	}
	return nil
}

// declare returns an object that, applied now or later, changes nothing. What
// passes, such as an override or the replicas, is left out, or each sync would
// bring it back. But if it was applied before, leaving it out would remove it.
func declare(live *unstructured.Unstructured) *unstructured.Unstructured {
	applied := appliedTo(live)
	lasting := func(field string, all map[string]string) map[string]string {
		maps.DeleteFunc(all, func(key, _ string) bool {
			return slices.Contains(bookkeeping, key) || (passes(key) && !applied("metadata", field, key))
		})
		if len(all) == 0 {
			return nil
		}
		return all
	}
	declared := live.DeepCopy()
	delete(declared.Object, "metadata")
	delete(declared.Object, "status")
	declared.SetNamespace(live.GetNamespace())
	declared.SetName(live.GetName())
	declared.SetLabels(lasting("labels", live.GetLabels()))
	declared.SetAnnotations(lasting("annotations", live.GetAnnotations()))
	for _, field := range passingFields[live.GetKind()] {
		if !applied("spec", field) {
			unstructured.RemoveNestedField(declared.Object, "spec", field)
		}
	}
	return declared
}

// passes is true of the labels and annotations of Cluster API, the autoscaler and the provider.
func passes(key string) bool {
	domain, _, _ := strings.Cut(key, "/")
	return key != clusterv1.WatchLabel && slices.ContainsFunc(
		[]string{".cluster.x-k8s.io", ".clusters.x-k8s.io", ".cluster-autoscaler.kubernetes.io"},
		func(suffix string) bool { return strings.HasSuffix("."+domain, suffix) })
}

// appliedTo returns a test of whether a manifest has declared a field, by client-side or by server-side apply.
func appliedTo(live *unstructured.Unstructured) func(path ...string) bool {
	has := func(document []byte, prefix string, path []string) bool {
		for _, step := range path {
			var fields map[string]json.RawMessage
			if json.Unmarshal(document, &fields) != nil {
				return false
			}
			document = fields[prefix+step]
		}
		return document != nil
	}
	lastApplied, owners := []byte(live.GetAnnotations()[corev1.LastAppliedConfigAnnotation]), live.GetManagedFields()
	return func(path ...string) bool {
		return has(lastApplied, "", path) || slices.ContainsFunc(owners, func(owner metav1.ManagedFieldsEntry) bool {
			return owner.Operation == metav1.ManagedFieldsOperationApply && owner.FieldsV1 != nil && has(owner.FieldsV1.GetRawBytes(), "f:", path)
		})
	}
}

// markAgainstPruning marks hosts too: a Machine whose host goes is replaced, which wakes another.
func markAgainstPruning(object client.Object) {
	annotations := labels.Merge(object.GetAnnotations(), labels.Set{fluxPrune: "disabled"})
	options := strings.FieldsFunc(annotations[argoOptions], func(r rune) bool { return r == ',' || r == ' ' })
	for _, name := range []string{"Prune=", "Delete="} {
		if !slices.ContainsFunc(options, func(option string) bool { return strings.HasPrefix(option, name) }) {
			options = append(options, name+"false")
		}
	}
	annotations[argoOptions] = strings.Join(options, ",")
	object.SetAnnotations(annotations)
}
