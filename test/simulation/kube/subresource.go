package kube

import (
	"context"
	"errors"
	"fmt"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// subResource serves status, evictions and tokens.
type subResource struct {
	of   *Client
	name string
}

func (s subResource) Create(ctx context.Context, object, body client.Object, _ ...client.SubResourceCreateOption) error {
	kind, err := KindOf(object)
	if err != nil {
		return err
	}
	c, key := s.of, client.ObjectKeyFromObject(object)
	switch body := body.(type) {
	case *policyv1.Eviction:
		options := body.DeleteOptions.DeepCopy()
		_, err = request(ctx, c, "evict", kind, key.Name, func() (struct{}, error) { return struct{}{}, c.store.evict(c.author, key, options) })
	case *authenticationv1.TokenRequest:
		if _, err = request(ctx, c, "token", kind, key.Name, func() (client.Object, error) { return c.store.get(kind, key) }); err == nil {
			lifetime := time.Duration(ptr.Deref(body.Spec.ExpirationSeconds, 3600)) * time.Second
			body.Status = authenticationv1.TokenRequestStatus{Token: fmt.Sprint("token-", time.Now().Unix()), ExpirationTimestamp: metav1.NewTime(time.Now().Add(lifetime))}
		}
	default:
		err = errors.ErrUnsupported
	}
	return err
}

func (s subResource) Update(ctx context.Context, object client.Object, options ...client.SubResourceUpdateOption) error {
	if s.name != "status" {
		return errors.ErrUnsupported
	}
	return s.of.update(ctx, "update", object, statusOnly, len((&client.SubResourceUpdateOptions{}).ApplyOptions(options).DryRun) > 0)
}

func (s subResource) Patch(ctx context.Context, object client.Object, patch client.Patch, options ...client.SubResourcePatchOption) error {
	if s.name != "status" {
		return errors.ErrUnsupported
	}
	return s.of.patch(ctx, object, patch, statusOnly, len((&client.SubResourcePatchOptions{}).ApplyOptions(options).DryRun) > 0)
}

func (subResource) Get(context.Context, client.Object, client.Object, ...client.SubResourceGetOption) error {
	return errors.ErrUnsupported
}

func (subResource) Apply(context.Context, runtime.ApplyConfiguration, ...client.SubResourceApplyOption) error {
	return errors.ErrUnsupported
}
