package cycle

import (
	"context"
	"errors"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/cli/override"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/cli/plugin"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/fleet"
)

// writeLimit is how long a write is tried again, which outlasts a restart of an API server.
const writeLimit = time.Minute

var errDeleted = errors.New("the PowerHost has been deleted")

// read brings t.host up to date.
func (t *test) read(ctx context.Context) error {
	host := fleet.Host{PowerHost: &infrav1.PowerHost{}, Record: &infrav1.PowerHostRecord{}}
	for _, object := range []client.Object{host.PowerHost, host.Record} {
		if err := t.client.Get(ctx, client.ObjectKeyFromObject(t.found.PowerHost), object); apierrors.IsNotFound(err) {
			return errDeleted
		} else if err != nil {
			return err
		}
	}
	t.host = host
	return nil
}

// follow reads the host after each change and calls look, until that returns true.
func (t *test) follow(ctx context.Context, limit time.Duration, look func(context.Context) (bool, error)) error {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	follower := plugin.Follower{
		Client: t.client, Namespace: t.found.Namespace, Gap: 100 * time.Millisecond, Lost: t.progress.Lost,
		Kinds: []client.ObjectList{&infrav1.PowerHostList{}, &infrav1.PowerHostRecordList{}, &clusterv1.MachineList{}},
	}
	return follower.Until(ctx, func(ctx context.Context) (bool, error) {
		err := t.read(ctx)
		if errors.Is(err, errDeleted) {
			abort(err)
		}
		if err != nil {
			return false, err
		}
		return look(ctx)
	})
}

// change reads the host and calls write, again if that conflicts or the cluster does not answer.
// Ctrl-C does not cut it short, so that it is known what there is to put back.
func (t *test) change(ctx context.Context, write func(context.Context) error) error {
	var err error
	_ = wait.PollUntilContextTimeout(context.WithoutCancel(ctx), 200*time.Millisecond, writeLimit, true, func(ctx context.Context) (bool, error) {
		if err = t.read(ctx); err == nil {
			err = write(ctx)
		}
		return err == nil || errors.Is(err, errDeleted) || errors.Is(err, errTakenOver), nil
	})
	return err
}

// write sets an override, unless someone else has set another meanwhile.
func (t *test) write(ctx context.Context, next override.Override) error {
	t.ours = append(t.ours, next)
	err := t.change(ctx, func(ctx context.Context) error {
		if !slices.Contains(t.ours, override.Of(t.host.PowerHost)) {
			return errTakenOver
		}
		written := t.host.DeepCopy()
		if err := next.Write(ctx, t.client, written, written.ResourceVersion); err != nil {
			return err
		}
		// After Ctrl-C no read follows, and the old override would pass for someone else's.
		t.host.PowerHost = written
		return nil
	})
	if err == nil {
		t.ours = []override.Override{next}
	}
	return err
}
