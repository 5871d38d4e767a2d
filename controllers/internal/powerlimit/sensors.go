package powerlimit

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/controllers/internal/objects"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/limit"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/load"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
)

const (
	upsInterval, queryInterval = time.Second, 10 * time.Second
	// lostAfter is how many reads in a row must fail before that is told.
	lostAfter = 3
)

// sensor reads one signal of one generation of a limit, in the background. Its result is nil until it has a value.
type sensor struct {
	*power.Poller[*bool]
	stop context.CancelFunc
	// reading is the last that succeeded. Only the one read that runs uses it.
	reading *bool
}

type sensorKey struct {
	cluster    client.ObjectKey
	limit      types.UID
	generation int64
	field      string
}

type sensors struct {
	mu       sync.Mutex
	all      map[sensorKey]*sensor
	queue    workqueue.TypedInterface[ctrl.Request]
	lifetime context.Context //nolint:containedctx // Reads outlive a reconcile.
}

func (ss *sensors) start(ctx context.Context, queue workqueue.TypedInterface[ctrl.Request]) {
	ss.mu.Lock()
	defer ss.mu.Unlock()
	ss.lifetime, ss.queue, ss.all = ctx, queue, map[sensorKey]*sensor{}
}

// keep stops the sensors of a Cluster that belong to none of these limits.
func (ss *sensors) keep(cluster client.ObjectKey, limits limit.Set) {
	ss.mu.Lock()
	defer ss.mu.Unlock()
	maps.DeleteFunc(ss.all, func(key sensorKey, s *sensor) bool {
		gone := key.cluster == cluster && !slices.ContainsFunc(limits, func(l *limit.Limit) bool { return l.UID == key.limit && l.Generation == key.generation })
		if gone {
			s.stop()
		}
		return gone
	})
}

// follow has a signal read from now on. A change counts once two readings in a row show it, so that a flicker sheds no host.
func (ss *sensors) follow(key sensorKey, interval time.Duration, read func(context.Context) (bool, error)) power.Outcome[*bool] {
	ss.mu.Lock()
	defer ss.mu.Unlock()
	s := ss.all[key]
	if s == nil {
		lifetime, stop := context.WithCancel(ss.lifetime)
		s = &sensor{Poller: power.NewPoller[*bool](lifetime, func() { ss.queue.Add(ctrl.Request{NamespacedName: key.cluster}) }), stop: stop}
		ss.all[key] = s
	}
	s.Repeat(&power.Task[*bool]{
		Run: func(ctx context.Context) (*bool, error) {
			value, err := read(ctx)
			if err != nil {
				return nil, err
			}
			before := s.reading
			if s.reading = &value; before == nil || *before == value {
				return &value, nil
			}
			return s.Last().Result, nil
		},
		Due: func(last power.Outcome[*bool]) (time.Time, bool) { return last.Finished.Add(interval), true },
		IsNews: func(before, after power.Outcome[*bool]) bool {
			return !objects.Equal(before.Result, after.Result) || loss(before) != loss(after)
		},
	})
	return s.Last()
}

// loss says why a signal is lost, or nothing. One that has never been read has no grace.
func loss(outcome power.Outcome[*bool]) string {
	if outcome.Fault == nil || (outcome.Failures < lostAfter && outcome.Result != nil) {
		return ""
	}
	return outcome.Fault.Message
}

// sense returns a limit's signals after their latest readings, and notes those that are lost.
func (r *Reconciler) sense(ctx context.Context, s *scope, l *limit.Limit) (after limit.Signals) {
	if l.Ended {
		return after
	}
	when, before := l.Spec.When.DeepCopy(), limit.SignalsOf(l.PowerLimit)
	follow := func(field string, signal limit.Signal, interval time.Duration, read func(context.Context) (bool, error)) limit.Signal {
		outcome := r.sensors.follow(sensorKey{s.key, l.UID, l.Generation, field}, interval, read)
		if why := loss(outcome); why != "" {
			s.lost[l.Name] = strings.TrimSpace(s.lost[l.Name] + " " + why)
		}
		if outcome.Result == nil {
			return signal
		}
		return signal.Follow(*outcome.Result, when.ReleaseAfter(), s.now)
	}
	if when.UPS != nil {
		r.labelForMove(ctx, l.Namespace, when.UPS.CredentialsRef)
		after.UPS = follow("ups", before.UPS, upsInterval, r.upsReader(l.Namespace, *when.UPS))
	}
	if when.Prometheus != nil {
		r.labelForMove(ctx, l.Namespace, when.Prometheus.CredentialsRef)
		after.Prometheus = follow("prometheus", before.Prometheus, queryInterval, func(ctx context.Context) (bool, error) {
			return load.ReadTrigger(ctx, when.Prometheus, r.Uncached, s.key.Namespace)
		})
	}
	return after
}

// upsReader reads the Secret once. A change to that brings a reconcile, and so a new reader.
func (r *Reconciler) upsReader(namespace string, ups infrav1.UPS) func(context.Context) (bool, error) {
	var login *power.Login
	return func(ctx context.Context) (bool, error) {
		if name := ups.CredentialsRef.Name; name != "" && login == nil {
			secret, err := objects.Find[corev1.Secret](ctx, r.Uncached, namespace, name)
			if err != nil {
				return false, fmt.Errorf("reading Secret %s: %w", name, err)
			}
			if secret == nil {
				return false, power.Faultf(infrav1.SecretNotFoundReason,
					`Secret %s, which spec.when.ups.credentialsRef names, does not exist in this namespace. Create it with the keys "username" and "password".`, name)
			}
			parsed, err := power.ParseLogin(name, secret.Data)
			if err != nil {
				return false, err
			}
			login = &parsed
		}
		return r.ReadUPS(ctx, ups, login)
	}
}

// labelForMove also has the namespace's Secrets watched. The reading tells of one that is missing.
func (r *Reconciler) labelForMove(ctx context.Context, namespace string, ref infrav1.SecretReference) {
	if ref.Name == "" {
		return
	}
	if secret, err := r.Secrets.Metadata(ctx, namespace, ref.Name); err == nil {
		r.Secrets.LabelForMove(ctx, secret)
	}
}
