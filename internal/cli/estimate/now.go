package estimate

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/cluster-api/util"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/cli/adopt"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/cli/plugin"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/load"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/placement"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/planner"
)

// cluster is one as it is now.
type cluster struct {
	*placement.Cluster
	// storage names what each Node holds, and noUsage says why its pods were not measured.
	storage map[string][]string
	noUsage string
}

func (o *options) readCluster(ctx context.Context) (*cluster, error) {
	config, err := o.Config()
	if err != nil {
		return nil, err
	}
	reader, err := o.Client()
	if err != nil {
		return nil, err
	}
	c := &cluster{}
	if c.Cluster, err = placement.Gather(ctx, reader); err == nil && !o.includeStorage {
		c.storage, err = adopt.ReadStorage(ctx, reader, c.Nodes)
	}
	if apierrors.IsForbidden(err) {
		return nil, fmt.Errorf("%w\nThis needs the right to list that in every namespace. The role view lacks it for Nodes and PersistentVolumes", err)
	} else if err != nil {
		return nil, plugin.Explain(err)
	}
	usage := load.ReadPods(ctx, config)
	c.Usage, c.noUsage = usage.ByPod, usage.Problem
	return c, nil
}

func (o *options) now(ctx context.Context) (*Estimate, error) {
	c, err := o.readCluster(ctx)
	if err != nil {
		return nil, err
	}
	notes := []string{"This takes the pods as they are now for the whole year. --prometheus replays how they come and go."}
	if c.noUsage != "" {
		notes = append(notes, "Pods count by their requests alone. "+c.noUsage)
	}
	hosts, _ := o.plan(c)
	return o.conclude(hosts, notes...), nil
}

// plan has the planner decide as if every worker were a host of one pool with scaling Policy.
// It also returns the Nodes that would stay on however little the others had to do.
func (o *options) plan(c *cluster) (hosts []Host, tied sets.Set[string]) {
	now, pool := time.Now(), planner.Pool{Name: "workers", Spec: infrav1.PowerPoolSpec{Scaling: infrav1.ScalingPolicy}}
	read := planner.NewPlacement(c.Cluster, nil, nil, now)
	read.NoUsage, tied = c.noUsage, sets.New[string]()
	for i := range c.Nodes {
		n := &c.Nodes[i]
		host := Host{Name: n.Name, IdleWatts: o.wattsOf(n.Status.Allocatable), worker: adopt.NeverSleeps(n) == ""}
		if host.Why, host.Remedy = c.leftOut(n); host.Why != "" {
			tied.Insert(n.Name)
		} else {
			pool.Replicas++
			pool.Members = append(pool.Members, planner.Member{Machine: n.Name, Stage: planner.Serving, Host: planner.Host{
				Name: n.Name, Node: n.Name, Watts: host.IdleWatts.Value, Running: true,
				CPU: n.Status.Allocatable.Cpu().AsApproximateFloat64(), Memory: n.Status.Allocatable.Memory().AsApproximateFloat64(),
			}})
		}
		hosts = append(hosts, host)
	}
	observed := planner.Cluster{Pools: []planner.Pool{pool}, Placement: read}
	if len(pool.Members) == len(c.Nodes) {
		// The provider itself has to run somewhere.
		observed.MinAwakeHosts = 1
	}
	plan, _ := planner.Next(observed, planner.Memory{}, now)

	slices.SortFunc(hosts, func(a, b Host) int { return cmp.Compare(a.Name, b.Name) })
	for _, planned := range plan.Hosts {
		i, _ := slices.BinarySearchFunc(hosts, planned.Name, func(host Host, name string) int { return cmp.Compare(host.Name, name) })
		if planned.Intent == infrav1.IntentSleep {
			hosts[i].AsleepShare = 1
			continue
		}
		room, _ := read.Find(planned.Name)
		var lasting bool
		if hosts[i].Why, hosts[i].Remedy, lasting = explain(planned.Message, &read.Rooms[room]); lasting {
			tied.Insert(planned.Name)
		}
	}
	return hosts, tied
}

// leftOut says why adopt would not take a Node.
func (c *cluster) leftOut(n *corev1.Node) (why, remedy string) {
	switch never := adopt.NeverSleeps(n); {
	case never != "":
		return strings.ToUpper(never[:1]) + never[1:], ""
	case len(c.storage[n.Name]) > 0:
		return "It holds " + plugin.Some(c.storage[n.Name], 1) + ".", "Move that data, or pass --include-storage if it may be out of reach while the host sleeps."
	case !util.IsNodeReady(n):
		return "Its Node is not Ready, so it may be off already.", "Start or repair it."
	}
	return "", ""
}

// explain adds a remedy to the planner's words, where they have none.
func explain(message string, room *placement.Room) (why, remedy string, lasting bool) {
	switch {
	case len(room.Pods) > 0 && room.Pods[0].Reach.Count <= 1 && !room.Pods[0].Lost():
		return message, "Loosen that pod's node selector, affinity or requests, or run it only when it is needed: its host would wake for it.", true
	case !room.Open:
		return message, "Uncordon it when nobody is working on it.", false
	case strings.Contains(room.Obstacle, "is held by PodDisruptionBudget"):
		return room.Obstacle, "Run more replicas on other Nodes, or let the budget allow that.", true
	case room.Obstacle != "":
		return room.Obstacle, "", true
	case slices.ContainsFunc(room.Pods, func(pod *placement.Pod) bool { return pod.Unsized }):
		return message, "Give such pods requests, or install metrics-server.", false
	case len(room.Pods) == 0 && strings.Contains(message, "minAwakeHosts"):
		return "One Node must stay on, for the provider itself.", "", false
	}
	return message, "Lower the requests of pods that use less, or let them run on other Nodes.", false
}
