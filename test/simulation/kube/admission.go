package kube

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// policyDelay is how long an API server takes to compile a new admission policy.
const policyDelay = time.Second

func (s *Store) admitCreation(kind *Kind, object client.Object) error {
	name := object.GetName()
	if kind.Namespaced {
		switch namespace := Get[corev1.Namespace](s, "", object.GetNamespace()); {
		case namespace == nil:
			return apierrors.NewNotFound(corev1.Resource("namespaces"), object.GetNamespace())
		case namespace.DeletionTimestamp != nil:
			err := apierrors.NewForbidden(kind.resource, name, fmt.Errorf("unable to create new content in namespace %s because it is being terminated", namespace.Name))
			err.ErrStatus.Details.Causes = []metav1.StatusCause{{Type: corev1.NamespaceTerminatingCause, Field: "metadata.namespace"}}
			return err
		}
	}
	switch {
	case name == "":
		return invalid(kind, object, field.Required(field.NewPath("metadata", "name"), "name or generateName is required"))
	case object.GetResourceVersion() != "":
		return apierrors.NewBadRequest("resourceVersion should not be set on objects to be created")
	case s.Find(kind, object.GetNamespace(), name) != nil:
		return apierrors.NewAlreadyExists(kind.resource, name)
	}
	if s.Webhook != nil {
		if err := s.Webhook(object); err != nil {
			return err
		}
	}
	if kind.Custom() {
		if crd := s.Find(CRDKind, "", kind.Resource()); crd == nil || crd.GetDeletionTimestamp() != nil {
			return apierrors.NewMethodNotSupported(kind.resource, "create")
		}
	}
	return nil
}

func admitUpdate(kind *Kind, stored, object client.Object) error {
	isNew := func(finalizer string) bool { return !slices.Contains(stored.GetFinalizers(), finalizer) }
	if stored.GetDeletionTimestamp() != nil && slices.ContainsFunc(object.GetFinalizers(), isNew) {
		return invalid(kind, object, field.Forbidden(field.NewPath("metadata", "finalizers"), "no new finalizers can be added if the object is being deleted"))
	}
	before, isNode := stored.(*corev1.Node)
	after, _ := object.(*corev1.Node)
	switch {
	case !isNode:
	case before.Spec.ProviderID != "" && before.Spec.ProviderID != after.Spec.ProviderID:
		return invalid(kind, object, field.Forbidden(field.NewPath("spec", "providerID"), `node updates may not change providerID except from "" to valid`))
	case len(before.Spec.PodCIDRs) > 0 && !slices.Equal(before.Spec.PodCIDRs, after.Spec.PodCIDRs):
		return invalid(kind, object, field.Forbidden(field.NewPath("spec", "podCIDRs"), `node updates may not change podCIDR except from "" to valid`))
	}
	return nil
}

// admitDeletion enforces the policies that refuse to delete the Nodes that they select. It evaluates no CEL but "false".
func (s *Store) admitDeletion(kind *Kind, object client.Object) error {
	if _, isNode := object.(*corev1.Node); !isNode || time.Now().Before(s.enforcedFrom) {
		return nil
	}
	for _, binding := range List[admissionv1.ValidatingAdmissionPolicyBinding](s, "") {
		policy := Get[admissionv1.ValidatingAdmissionPolicy](s, "", binding.Spec.PolicyName)
		if policy == nil || policy.Spec.MatchConstraints == nil || !Matches(cmp.Or(policy.Spec.MatchConstraints.ObjectSelector, &metav1.LabelSelector{}), object) {
			continue
		}
		for _, validation := range policy.Spec.Validations {
			if validation.Expression == "false" {
				return apierrors.NewForbidden(kind.resource, object.GetName(),
					fmt.Errorf("ValidatingAdmissionPolicy '%s' with binding '%s' denied request: %s", policy.Name, binding.Name, validation.Message))
			}
		}
	}
	return nil
}

// Matches reports whether a selector selects an object. Nil selects none.
func Matches(selector *metav1.LabelSelector, object client.Object) bool {
	if selector != nil && len(selector.MatchExpressions) == 0 {
		return labels.SelectorFromValidatedSet(selector.MatchLabels).Matches(labels.Set(object.GetLabels()))
	}
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	return err == nil && parsed.Matches(labels.Set(object.GetLabels()))
}

func defaultNew(object client.Object) {
	switch object := object.(type) {
	case *corev1.Namespace:
		metav1.SetMetaDataLabel(&object.ObjectMeta, corev1.LabelMetadataName, object.Name)
	case *corev1.Node:
		if !HasTaint(object, corev1.TaintNodeNotReady, corev1.TaintEffectNoSchedule) {
			object.Spec.Taints = append(object.Spec.Taints, corev1.Taint{Key: corev1.TaintNodeNotReady, Effect: corev1.TaintEffectNoSchedule})
		}
	case *corev1.Pod:
		object.Status.Phase = corev1.PodPending
		object.Spec.TerminationGracePeriodSeconds = cmp.Or(object.Spec.TerminationGracePeriodSeconds, new(int64(corev1.DefaultTerminationGracePeriodSeconds)))
		for _, key := range []string{corev1.TaintNodeNotReady, corev1.TaintNodeUnreachable} {
			if Toleration(object, corev1.Taint{Key: key, Effect: corev1.TaintEffectNoExecute}) == nil {
				object.Spec.Tolerations = append(object.Spec.Tolerations,
					corev1.Toleration{Key: key, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoExecute, TolerationSeconds: new(int64(300))})
			}
		}
	}
}

func normalize(kind *Kind, object client.Object) {
	if kind.goType != nil {
		roundTimes(valueOf(object))
	}
	if secret, isSecret := object.(*corev1.Secret); isSecret {
		if secret.Data == nil && len(secret.StringData) > 0 {
			secret.Data = map[string][]byte{}
		}
		for key, text := range secret.StringData {
			secret.Data[key] = []byte(text)
		}
		secret.StringData, secret.Type = nil, cmp.Or(secret.Type, corev1.SecretTypeOpaque)
	}
}
