// Package load reads one signal of a pool, from metrics.k8s.io or from Prometheus.
package load

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
)

const (
	// Timeout is the longest that a Read takes.
	Timeout = 10 * time.Second
	// StaleAfter is the age at which a sample no longer counts. It allows for a
	// source that samples once a minute, read once a minute.
	StaleAfter = 3 * time.Minute

	// nodesNamed is how many Nodes a message names.
	nodesNamed = 3
)

// Reader reads signals. Its zero value is ready, and safe for concurrent use.
// Keep one: it tells the age of a sample from what it has read before.
type Reader struct {
	sightings sightings
}

// Request is a signal, and what is needed to read it.
type Request struct {
	Signal infrav1.Signal
	// Field is the signal's place, such as "spec.load.signals[0]".
	Field string
	// Nodes are those of the pool that are Ready.
	Nodes []corev1.Node
	Now   time.Time
	// Workload leads to the cluster of the Nodes.
	Workload *rest.Config
	// Secrets and Namespace are where credentials are read.
	Secrets   client.Reader
	Namespace string
}

// Reading is what a signal shows. Its values are finite and fresh even if there is a Problem.
type Reading struct {
	// ByNode has the value of each Node that has one; for a resource, in percent of allocatable.
	ByNode map[string]float64
	// Pool is set in place of ByNode if one value stands for the whole pool.
	Pool *float64
	// Problem says in sentences what is lacking. No host may be put to sleep on a reading that has one.
	Problem string
}

// Read reads a signal once.
func (r *Reader) Read(ctx context.Context, request Request) Reading {
	ctx, cancel := context.WithTimeout(ctx, Timeout)
	defer cancel()
	switch {
	case request.Signal.Resource != nil:
		return r.readResource(ctx, request)
	case request.Signal.Prometheus != nil:
		return readPrometheus(ctx, request)
	default:
		return failed("%s has neither resource nor prometheus. Give one.", request.Field)
	}
}

func failed(format string, args ...any) Reading {
	return Reading{Problem: fmt.Sprintf(format, args...)}
}

func noNodes() Reading {
	return failed("The pool has no Ready Node to measure.")
}

func (r *Reading) add(problem string) {
	r.Problem = strings.TrimSpace(r.Problem + " " + problem)
}

// gap is why a Node has no value: a format that takes the Nodes that share it.
type gap string

// byNode makes a Reading of each Node's value or gap.
func byNode(nodes []corev1.Node, valueOf func(*corev1.Node) (float64, gap)) Reading {
	reading := Reading{ByNode: map[string]float64{}}
	lacking := map[gap][]string{}
	for i := range nodes {
		if value, why := valueOf(&nodes[i]); why != "" {
			lacking[why] = append(lacking[why], nodes[i].Name)
		} else {
			reading.ByNode[nodes[i].Name] = value
		}
	}
	for _, why := range slices.Sorted(maps.Keys(lacking)) {
		reading.add(fmt.Sprintf(string(why), nameNodes(lacking[why])))
	}
	return reading
}

func nameNodes(names []string) string {
	slices.Sort(names)
	switch {
	case len(names) == 1:
		return "Node " + names[0]
	case len(names) > nodesNamed:
		return fmt.Sprintf("Nodes %s and %d more", strings.Join(names[:nodesNamed], ", "), len(names)-nodesNamed)
	default:
		return "Nodes " + strings.Join(names, ", ")
	}
}
