package kube

import (
	"context"
	"errors"
	"reflect"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"
)

// Client is a client.Client on a Store.
type Client struct {
	store  *Store
	author Author
	// process is nil for a client that acts at once.
	process *Process
	link    *Link
	// cache, if set, serves the reads of typed objects other than Secrets.
	cache *informerCache
}

var _ client.Client = (*Client)(nil)

// Client returns one that acts at once, for the loop's callbacks and the test's goroutine.
func (s *Store) Client(author Author) *Client { return &Client{store: s, author: author} }

// request runs do on the loop. That may happen after the caller has given up, so do must not touch what the caller owns.
func request[T any](ctx context.Context, c *Client, verb string, kind *Kind, name string, do func() (T, error)) (T, error) {
	if c.process == nil {
		return do()
	}
	return Do(ctx, c.process, apiCall(c.link, verb, kind.Kind, name), do)
}

// exchange makes a request whose answer replaces out.
func (c *Client) exchange(ctx context.Context, verb string, kind *Kind, name string, out client.Object, do func() (client.Object, error)) error {
	stored, err := request(ctx, c, verb, kind, name, do)
	if err != nil {
		if c.process != nil && apierrors.IsConflict(err) {
			c.process.noteConflict(ctx)
		}
		return err
	}
	return kind.copyInto(stored, out, false)
}

func (c *Client) caches(object runtime.Object) bool {
	kind := served.byType[reflect.TypeOf(object)]
	return c.cache != nil && kind != nil && kind.Kind != "Secret"
}

// Get implements client.Client.
func (c *Client) Get(ctx context.Context, key client.ObjectKey, out client.Object, options ...client.GetOption) error {
	if c.process != nil {
		c.process.outwaitJitter(ctx)
	}
	if c.caches(out) {
		return c.cache.Get(ctx, key, out, options...)
	}
	kind, err := KindOf(out)
	if err != nil {
		return err
	}
	if key.Name == "" {
		return errors.New("resource name may not be empty")
	}
	return c.exchange(ctx, "get", kind, key.Name, out, func() (client.Object, error) { return c.store.get(kind, key) })
}

// List implements client.Client.
func (c *Client) List(ctx context.Context, list client.ObjectList, options ...client.ListOption) error {
	if c.caches(list) {
		return c.cache.List(ctx, list, options...)
	}
	kind, err := KindOf(list)
	if err != nil {
		return err
	}
	selection := (&client.ListOptions{}).ApplyOptions(options)
	found, err := request(ctx, c, "list", kind, selection.Namespace, func() ([]client.Object, error) { return c.store.list(kind, selection) })
	if err != nil {
		return err
	}
	return kind.copyIntoList(found, list, false)
}

// send makes a request with a copy of object.
func (c *Client) send(ctx context.Context, verb string, object client.Object, do func(*Kind, client.Object) (client.Object, error)) error {
	kind, err := KindOf(object)
	if err != nil {
		return err
	}
	sent, err := kind.toStored(object)
	if err != nil {
		return err
	}
	return c.exchange(ctx, verb, kind, object.GetName(), object, func() (client.Object, error) { return do(kind, sent) })
}

// Create implements client.Client.
func (c *Client) Create(ctx context.Context, object client.Object, options ...client.CreateOption) error {
	dryRun := len((&client.CreateOptions{}).ApplyOptions(options).DryRun) > 0
	return c.send(ctx, "create", object, func(kind *Kind, sent client.Object) (client.Object, error) {
		return c.store.create(c.author, kind, sent, dryRun)
	})
}

// Update implements client.Client.
func (c *Client) Update(ctx context.Context, object client.Object, options ...client.UpdateOption) error {
	return c.update(ctx, "update", object, mainResource, len((&client.UpdateOptions{}).ApplyOptions(options).DryRun) > 0)
}

func (c *Client) update(ctx context.Context, verb string, object client.Object, part part, dryRun bool) error {
	return c.send(ctx, verb, object, func(kind *Kind, sent client.Object) (client.Object, error) {
		return c.store.update(c.author, kind, sent, part, dryRun)
	})
}

// Patch implements client.Client.
func (c *Client) Patch(ctx context.Context, object client.Object, patch client.Patch, options ...client.PatchOption) error {
	return c.patch(ctx, object, patch, mainResource, len((&client.PatchOptions{}).ApplyOptions(options).DryRun) > 0)
}

func (c *Client) patch(ctx context.Context, object client.Object, patch client.Patch, part part, dryRun bool) error {
	if c.process != nil && c.process.host.FastPatches && served.byType[reflect.TypeOf(object)] != nil && locks(patch) {
		return c.update(ctx, "patch", object, part, dryRun)
	}
	kind, err := KindOf(object)
	if err != nil {
		return err
	}
	data, err := patch.Data(object)
	if err != nil {
		return err
	}
	key := client.ObjectKeyFromObject(object)
	return c.exchange(ctx, "patch", kind, key.Name, object, func() (client.Object, error) {
		return c.store.patch(c.author, kind, key, patch.Type(), data, part, dryRun)
	})
}

// Apply implements client.Client. It does not fill in the configuration.
func (c *Client) Apply(ctx context.Context, configuration runtime.ApplyConfiguration, _ ...client.ApplyOption) error {
	kind, object, err := decodeApplied(configuration)
	if err == nil {
		_, err = request(ctx, c, "apply", kind, object.GetName(), func() (client.Object, error) { return c.store.apply(c.author, kind, object) })
	}
	return err
}

// Delete implements client.Client.
func (c *Client) Delete(ctx context.Context, object client.Object, options ...client.DeleteOption) error {
	kind, err := KindOf(object)
	if err != nil {
		return err
	}
	key, how := client.ObjectKeyFromObject(object), (&client.DeleteOptions{}).ApplyOptions(options).AsDeleteOptions().DeepCopy()
	_, err = request(ctx, c, "delete", kind, key.Name, func() (struct{}, error) { return struct{}{}, c.store.delete(c.author, kind, key, how) })
	return err
}

// DeleteAllOf is not simulated.
func (*Client) DeleteAllOf(context.Context, client.Object, ...client.DeleteAllOfOption) error {
	return errors.ErrUnsupported
}

// Status implements client.Client.
func (c *Client) Status() client.SubResourceWriter { return c.SubResource("status") }

// SubResource implements client.Client.
func (c *Client) SubResource(name string) client.SubResourceClient { return subResource{c, name} }

// Scheme implements client.Client.
func (*Client) Scheme() *runtime.Scheme { return Scheme }

// RESTMapper implements client.Client.
func (*Client) RESTMapper() meta.RESTMapper { return served }

// GroupVersionKindFor implements client.Client.
func (*Client) GroupVersionKindFor(object runtime.Object) (schema.GroupVersionKind, error) {
	return apiutil.GVKForObject(object, Scheme)
}

// IsObjectNamespaced implements client.Client.
func (*Client) IsObjectNamespaced(object runtime.Object) (bool, error) {
	return apiutil.IsObjectNamespaced(object, Scheme, served)
}
