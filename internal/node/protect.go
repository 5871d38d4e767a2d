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
)

// policyName names the admission policy and its binding. RBAC allows no other.
const policyName = "powerhost-keep-node"

// IsProtected tries, without effect, whether the admission policy refuses the deletion of a Node.
func IsProtected(ctx context.Context, c client.Client, node *corev1.Node) (bool, error) {
	err := c.Delete(ctx, node.DeepCopy(), client.DryRunAll)
	if client.IgnoreNotFound(err) != nil && !apierrors.IsForbidden(err) && !apierrors.IsInvalid(err) {
		return false, fmt.Errorf("trying whether Node %s can be deleted: %w", node.Name, err)
	}
	return apierrors.IsForbidden(err) && strings.Contains(err.Error(), policyName), nil
}

// InstallPolicy makes the Nodes that are marked Protected safe from deletion, unless the cluster
// refuses. Cluster API has no switch to keep the Node of a Machine, but carries on when it cannot delete it.
func InstallPolicy(ctx context.Context, c client.Client) (refused bool, err error) {
	switch err := applyPolicy(ctx, c); {
	case apierrors.IsForbidden(err), apierrors.IsNotFound(err), meta.IsNoMatchError(err):
		return true, nil
	case err != nil:
		return false, fmt.Errorf("installing the admission policy %s: %w", policyName, err)
	}
	return false, nil
}

func applyPolicy(ctx context.Context, c client.Client) error {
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
