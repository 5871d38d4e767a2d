package plan

import (
	"context"
	"fmt"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/rest"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/controllers/internal/objects"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/controllers/internal/secrets"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/load"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/node"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/placement"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/planner"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/pool"
)

// startReads has what the next plan needs read in the background, so that a
// slow source delays nothing. Each read queues the Cluster when it ends.
func (r *Reconciler) startReads(ctx context.Context, s *scope) {
	request := ctrl.Request{NamespacedName: client.ObjectKeyFromObject(s.cluster)}
	done := func() { r.queue.Add(request) }
	if s.plan.NeedsWaiting {
		s.waits.start(ctx, s.readWaiting, done)
	}
	if s.plan.NeedsPlacement {
		s.placements.start(ctx, s.readPlacement, done)
	}
	if s.plan.NeedsRollouts {
		s.rollouts.start(ctx, s.readRollouts, done)
	}
	for i, p := range s.observed.Pools {
		switch powerPool := s.pools[i].PowerPool; {
		case p.Spec.Load == nil:
		case p.Sample != nil && s.now.Sub(p.Sample.Time) < planner.SampleInterval:
			r.queue.AddAfter(request, p.Sample.Time.Add(planner.SampleInterval).Sub(s.now))
		default:
			var nodes []string
			for _, member := range p.Members {
				if member.Stage == planner.Serving {
					nodes = append(nodes, member.Node)
				}
			}
			s.byPool[p.Name].samples.start(ctx, func(ctx context.Context) *planner.Sample {
				r.labelSecrets(ctx, powerPool)
				return r.sample(ctx, powerPool, s.cluster, nodes)
			}, done)
		}
	}
}

// read runs one, and says how that went.
func (s *scope) read(run func() error) planner.Read {
	read := planner.Read{Time: s.now, Problem: s.observed.Unreachable}
	if read.Problem != "" {
		return read
	}
	if err := run(); err != nil {
		read.Problem = unreachable(s.cluster, err)
	}
	return read
}

func (s *scope) readWaiting(ctx context.Context) *stamped[planner.Waiting] {
	w := planner.Waiting{Nodes: s.plan.Fresh}
	w.Read = s.read(func() error {
		nodes := &corev1.NodeList{}
		if err := s.connection.Cached.List(ctx, nodes, client.UnsafeDisableDeepCopy); err != nil {
			return err
		}
		cluster, err := placement.GatherFor(ctx, s.connection.Uncached, nodes.Items, s.waiting, s.plan.Fresh)
		if err == nil {
			w.Layout = cluster.Layout(slices.Concat(pool.ExpectedNodes(s.hosts)), nil)
		}
		return err
	})
	return &stamped[planner.Waiting]{w, s.waitingStamp()}
}

func (s *scope) readPlacement(ctx context.Context) *stamped[planner.Placement] {
	p := &planner.Placement{}
	read := s.read(func() error {
		usage := load.ReadPods(ctx, s.connection.Config)
		cluster, err := placement.Gather(ctx, s.connection.Uncached)
		if err == nil {
			cluster.Usage, cluster.UsageFails = usage.ByPod, usage.Fails
			known, _ := pool.ExpectedNodes(s.hosts)
			p = planner.NewPlacement(cluster, known, s.leaving, s.now)
			p.NoUsage = usage.Problem
		}
		return err
	})
	p.Read = read
	return &stamped[planner.Placement]{*p, s.leavingStamp()}
}

func (s *scope) readRollouts(ctx context.Context) *planner.Rollouts {
	rollouts := &planner.Rollouts{}
	rollouts.Read = s.read(func() (err error) {
		rollouts.ByNode, err = node.Rollouts(ctx, s.connection.Uncached)
		return err
	})
	return rollouts
}

// sample reads every signal at once.
func (r *Reconciler) sample(ctx context.Context, powerPool *infrav1.PowerPool, cluster *clusterv1.Cluster, names []string) *planner.Sample {
	signals := powerPool.Spec.Load.Signals
	sample := &planner.Sample{Time: r.Clock.Now(), Readings: make([]load.Reading, len(signals))}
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
		found, err := objects.Find[corev1.Node](ctx, connection.Cached, "", name)
		if err != nil {
			return nil, nil, err
		}
		if found != nil && util.IsNodeReady(found) {
			nodes = append(nodes, *found)
		}
	}
	return connection.Config, nodes, nil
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
