package node

import (
	"context"
	"fmt"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	admissionac "k8s.io/client-go/applyconfigurations/admissionregistration/v1"
	metaac "k8s.io/client-go/applyconfigurations/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/lifecycle"
)

// policyName names the admission policy and its binding. RBAC allows no other.
const policyName = "powerhost-keep-node"

// Protect finds out whether a Node that is marked Kept is safe from deletion,
// and installs the admission policy that makes it so if it is not. Cluster API
// has no switch to keep the Node of a Machine, but carries on when it is refused.
func Protect(ctx context.Context, c client.Client, node *corev1.Node) (lifecycle.Protection, error) {
	err := c.Delete(ctx, node.DeepCopy(), client.DryRunAll)
	if apierrors.IsForbidden(err) && strings.Contains(err.Error(), policyName) {
		return lifecycle.Protected, nil
	}
	if client.IgnoreNotFound(err) != nil && !apierrors.IsForbidden(err) && !apierrors.IsInvalid(err) {
		return lifecycle.Unproven, fmt.Errorf("trying whether Node %s can be deleted: %w", node.Name, err)
	}

	err = installPolicy(ctx, c)
	if apierrors.IsForbidden(err) || apierrors.IsNotFound(err) || meta.IsNoMatchError(err) {
		return lifecycle.Unprotectable, nil
	}
	if err != nil {
		return lifecycle.Unproven, fmt.Errorf("installing the admission policy %s: %w", policyName, err)
	}
	return lifecycle.Unproven, nil
}

func installPolicy(ctx context.Context, c client.Client) error {
	policy := admissionac.ValidatingAdmissionPolicy(policyName).WithSpec(admissionac.ValidatingAdmissionPolicySpec().
		WithFailurePolicy(admissionv1.Fail).
		WithMatchConstraints(admissionac.MatchResources().
			WithObjectSelector(metaac.LabelSelector().WithMatchLabels(map[string]string{infrav1.KeepLabel: "true"})).
			WithResourceRules(admissionac.NamedRuleWithOperations().
				WithAPIGroups("").WithAPIVersions("v1").WithResources("nodes").WithOperations(admissionv1.Delete))).
		WithValidations(admissionac.Validation().
			WithExpression("false").
			WithReason(metav1.StatusReasonForbidden).
			WithMessage("this Node outlives its Machine, which is being deleted; it can be deleted 15 seconds after that Machine has gone")))
	binding := admissionac.ValidatingAdmissionPolicyBinding(policyName).WithSpec(admissionac.ValidatingAdmissionPolicyBindingSpec().
		WithPolicyName(policyName).
		WithValidationActions(admissionv1.Deny))

	if err := c.Apply(ctx, policy, client.FieldOwner(ours), client.ForceOwnership); err != nil {
		return err
	}
	return c.Apply(ctx, binding, client.FieldOwner(ours), client.ForceOwnership)
}
