package powerpool

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/rest"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/controllers/internal/objects"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/controllers/internal/secrets"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/load"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/placement"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/policy"
)

// readLimit ends a read of the workload cluster, or of all signals.
const readLimit = load.Timeout + 5*time.Second

// background holds the latest result of a read that runs outside the reconcile.
type background[T any] struct {
	mu      sync.Mutex
	running bool
	latest  *T
}

func (b *background[T]) get() *T {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.latest
}

// start begins a read, unless one runs or has ended since the caller saw this result.
func (b *background[T]) start(ctx context.Context, seen *T, read func(context.Context) *T, done func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.running || b.latest != seen {
		return
	}
	b.running = true
	go func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), readLimit)
		defer cancel()
		result := read(ctx)
		b.mu.Lock()
		b.running, b.latest = false, result
		b.mu.Unlock()
		done()
	}()
}

// placementRead is a placement, and the Nodes that it took to be leaving.
type placementRead struct {
	policy.Placement
	leaving []string
}

// sample reads every signal at once.
func (r *Reconciler) sample(ctx context.Context, powerPool *infrav1.PowerPool, cluster *clusterv1.Cluster, names []string) *policy.Sample {
	signals := powerPool.Spec.Load.Signals
	sample := &policy.Sample{Time: r.Clock.Now(), Readings: make([]load.Reading, len(signals))}
	config, nodes, err := r.readyNodes(ctx, cluster, names)
	if err != nil {
		for i := range signals {
			sample.Readings[i].Problem = unreachable(cluster, err)
		}
		return sample
	}
	sample.NotReady, sample.Cordoned = sets.New(names...), sets.New[string]()
	for _, node := range nodes {
		sample.NotReady.Delete(node.Name)
		if node.Spec.Unschedulable {
			sample.Cordoned.Insert(node.Name)
		}
	}
	var reads sync.WaitGroup
	for i, signal := range signals {
		reads.Go(func() {
			sample.Readings[i] = r.loads.Read(ctx, load.Request{
				Signal: signal, Field: fmt.Sprintf("spec.load.signals[%d]", i), Nodes: nodes, Now: sample.Time,
				Workload: config, Secrets: r.Uncached, Namespace: powerPool.Namespace,
			})
		})
	}
	reads.Wait()
	return sample
}

func (r *Reconciler) readyNodes(ctx context.Context, cluster *clusterv1.Cluster, names []string) (*rest.Config, []corev1.Node, error) {
	connection, err := r.Workloads.Connect(ctx, cluster)
	if err != nil {
		return nil, nil, err
	}
	var nodes []corev1.Node
	for _, name := range names {
		node, err := objects.Find[corev1.Node](ctx, connection.Cached, "", name)
		if err != nil {
			return nil, nil, err
		}
		if node != nil && util.IsNodeReady(node) {
			nodes = append(nodes, *node)
		}
	}
	return connection.Config, nodes, nil
}

// readPlacement asks the API server, since pods are not cached.
func (r *Reconciler) readPlacement(ctx context.Context, cluster *clusterv1.Cluster, nodes, leaving []string) *placementRead {
	at := r.Clock.Now()
	var snapshot *placement.Cluster
	connection, err := r.Workloads.Connect(ctx, cluster)
	if err == nil {
		snapshot, err = placement.Gather(ctx, connection.Uncached)
	}
	if err != nil {
		return &placementRead{policy.Placement{Time: at, Problem: unreachable(cluster, err)}, leaving}
	}
	return &placementRead{*policy.NewPlacement(snapshot, nodes, leaving, at), leaving}
}

// while returns the placement as it stands now that these Nodes are leaving.
func (l *placementRead) while(leaving []string) *policy.Placement {
	if l == nil {
		return nil
	}
	p := l.Placement
	p.Outdated = !slices.Equal(l.leaving, leaving)
	return &p
}

func unreachable(cluster *clusterv1.Cluster, err error) string {
	return fmt.Sprintf("Cluster %s cannot be read: %.500v.", cluster.Name, err)
}

// labelSecrets has clusterctl move carry the credentials of the pool's queries.
func (r *Reconciler) labelSecrets(ctx context.Context, powerPool *infrav1.PowerPool) {
	for _, signal := range powerPool.Spec.Load.Signals {
		if signal.Prometheus == nil || signal.Prometheus.CredentialsRef.Name == "" {
			continue
		}
		// The reading tells of one that is missing.
		secret := secrets.EmptyMetadata()
		if r.Uncached.Get(ctx, client.ObjectKey{Namespace: powerPool.Namespace, Name: signal.Prometheus.CredentialsRef.Name}, secret) == nil {
			r.Secrets.LabelForMove(ctx, secret)
		}
	}
}
