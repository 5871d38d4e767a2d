package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/lab"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/sim"
)

const pollInterval = 200 * time.Millisecond

// watcher prints a line whenever a host changes.
type watcher struct {
	client  client.Reader
	manager *lab.Process
	hosts   []*sim.Host
	out     io.Writer
	shown   map[string]row
}

func newWatcher(config *rest.Config, manager *lab.Process, hosts []*sim.Host, out io.Writer) (*watcher, error) {
	scheme := runtime.NewScheme()
	if err := errors.Join(clusterv1.AddToScheme(scheme), infrav1.AddToScheme(scheme)); err != nil {
		return nil, err
	}
	// Warnings would go to controller-runtime's logger, which the demo does not set up.
	config = rest.CopyConfig(config)
	config.WarningHandlerWithContext = rest.NoWarnings{}
	c, err := client.New(config, client.Options{Scheme: scheme})
	if err != nil {
		return nil, err
	}
	w := &watcher{client: client.NewNamespacedClient(c, namespace), manager: manager, hosts: hosts, out: out, shown: map[string]row{}}
	for _, host := range hosts {
		w.shown[host.Name()] = row{host: host.Name(), hardware: host.State()}
	}
	return w, nil
}

// await shows changes until the pool has settled at a size, and then a table.
func (w *watcher) await(ctx context.Context, replicas int) error {
	began := time.Now()
	fmt.Fprintf(w.out, "\n%7s  %s\n", "TIME", heading)
	for {
		now, err := w.next(ctx, began)
		if err != nil {
			return err
		}
		lacking := now.lacks(replicas)
		if lacking == nil {
			fmt.Fprintf(w.out, "\nSettled after %.1fs with %d of %d hosts awake:\n", time.Since(began).Seconds(), replicas, len(w.hosts))
			now.printTable(w.out)
			return nil
		}
		if time.Since(began) > stepTimeout {
			now.printTable(w.out)
			return fmt.Errorf("not settled after %s: %w%s", stepTimeout, lacking, strings.Join(append([]string{""}, now.complaints...), "\n  "))
		}
	}
}

// follow shows changes until the context ends.
func (w *watcher) follow(ctx context.Context) error {
	began := time.Now()
	for {
		if _, err := w.next(ctx, began); err != nil {
			if errors.Is(ctx.Err(), context.Canceled) {
				return nil
			}
			return err
		}
	}
}

// next waits a moment, takes a snapshot and prints the rows that have changed.
func (w *watcher) next(ctx context.Context, began time.Time) (snapshot, error) {
	select {
	case <-ctx.Done():
		return snapshot{}, ctx.Err()
	case <-time.After(pollInterval):
	}
	if w.manager.Exited() {
		return snapshot{}, errors.New("the provider's manager has exited")
	}
	now, err := w.observe(ctx)
	if err != nil {
		return snapshot{}, err
	}
	for _, r := range now.rows {
		if w.shown[r.host] != r {
			w.shown[r.host] = r
			fmt.Fprintf(w.out, "%6.1fs  %s\n", time.Since(began).Seconds(), r)
		}
	}
	return now, nil
}

func (w *watcher) observe(ctx context.Context) (snapshot, error) {
	var (
		clusters   clusterv1.ClusterList
		machines   clusterv1.MachineList
		powerHosts infrav1.PowerHostList
	)
	// A stuck API server must end in an error, not in a demo that hangs.
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	for _, list := range []client.ObjectList{&clusters, &machines, &powerHosts} {
		if err := w.client.List(ctx, list); err != nil {
			return snapshot{}, err
		}
	}

	s := snapshot{machines: len(machines.Items)}
	complain := func(object string, conditions []metav1.Condition, conditionType string) {
		if c := meta.FindStatusCondition(conditions, conditionType); c != nil && c.Status != metav1.ConditionTrue {
			s.complaints = append(s.complaints, fmt.Sprintf("%s: %s=%s (%s) %s", object, c.Type, c.Status, c.Reason, c.Message))
		}
	}
	for _, cluster := range clusters.Items {
		s.connected = s.connected || meta.IsStatusConditionTrue(cluster.Status.Conditions, clusterv1.ClusterRemoteConnectionProbeCondition)
		complain("Cluster "+cluster.Name, cluster.Status.Conditions, clusterv1.AvailableCondition)
	}
	phases := map[string]clusterv1.MachinePhase{}
	for _, machine := range machines.Items {
		phases[machine.Name] = machine.Status.GetTypedPhase()
		complain("Machine "+machine.Name, machine.Status.Conditions, clusterv1.ReadyCondition)
	}
	statuses := map[string]infrav1.PowerHostStatus{}
	for _, host := range powerHosts.Items {
		statuses[host.Name] = host.Status
		complain("PowerHost "+host.Name, host.Status.Conditions, clusterv1.ReadyCondition)
	}
	for _, host := range w.hosts {
		status := statuses[host.Name()]
		s.rows = append(s.rows, row{
			host:     host.Name(),
			hardware: host.State(),
			state:    status.State,
			machine:  status.MachineName,
			phase:    phases[status.MachineName],
		})
	}
	return s, nil
}
