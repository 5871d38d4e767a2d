package doctor

import (
	"context"
	"slices"
	"strings"

	authorizationv1 "k8s.io/api/authorization/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// right is one thing that RBAC allows.
type right authorizationv1.ResourceAttributes

// rights returns each verb on each resource. Both are lists with spaces, and a resource
// is written as for kubectl auth can-i, with /subresource.
func rights(namespace, verbs, resources string) []right {
	var all []right
	for resource := range strings.FieldsSeq(resources) {
		resource, subresource, _ := strings.Cut(resource, "/")
		parsed := schema.ParseGroupResource(resource)
		for verb := range strings.FieldsSeq(verbs) {
			all = append(all, right{Namespace: namespace, Verb: verb, Group: parsed.Group, Resource: parsed.Resource, Subresource: subresource})
		}
	}
	return all
}

// withName narrows rights to one object.
func withName(name string, all []right) []right {
	for i := range all {
		all[i].Name = name
	}
	return all
}

func (r right) target() string {
	target := schema.GroupResource{Group: r.Group, Resource: r.Resource}.String()
	if r.Subresource != "" {
		target += "/" + r.Subresource
	}
	if r.Name != "" {
		target += " named " + r.Name
	}
	if r.Namespace != "" {
		target += " in " + r.Namespace
	}
	return target
}

// describeRights writes "list, watch nodes; get pods".
func describeRights(all []right) string {
	var targets []string
	verbs := map[string][]string{}
	for _, r := range all {
		targets = appendNew(targets, r.target())
		verbs[r.target()] = appendNew(verbs[r.target()], r.Verb)
	}
	for i, target := range targets {
		targets[i] = strings.Join(verbs[target], ", ") + " " + target
	}
	return strings.Join(targets, "; ")
}

// asker finds out whether someone has a right.
type asker func(context.Context, authorizationv1.ResourceAttributes) (bool, error)

func askSelf(c client.Client) asker {
	return func(ctx context.Context, attributes authorizationv1.ResourceAttributes) (bool, error) {
		review := &authorizationv1.SelfSubjectAccessReview{Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: &attributes}}
		err := c.Create(ctx, review)
		return review.Status.Allowed, err
	}
}

func askAbout(c client.Client, namespace, serviceAccount string) asker {
	return func(ctx context.Context, attributes authorizationv1.ResourceAttributes) (bool, error) {
		review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
			ResourceAttributes: &attributes,
			User:               "system:serviceaccount:" + namespace + ":" + serviceAccount,
			Groups:             []string{"system:authenticated", "system:serviceaccounts", "system:serviceaccounts:" + namespace},
		}}
		err := c.Create(ctx, review)
		return review.Status.Allowed, err
	}
}

// denied returns those of the rights that are not had.
func denied(ctx context.Context, needed []right, ask asker) (lacking reading[[]right]) {
	for i, r := range needed {
		if slices.Contains(needed[:i], r) {
			continue
		}
		allowed, err := ask(ctx, authorizationv1.ResourceAttributes(r))
		if err != nil {
			return reading[[]right]{err: err}
		}
		if !allowed {
			lacking.value = append(lacking.value, r)
		}
	}
	return lacking
}
