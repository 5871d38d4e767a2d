package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/client-go/kubernetes"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/lab"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/sim"
)

const (
	namespace   = "demo"
	poolName    = "workers"
	hostCount   = 6
	gpuHost     = "host-5"
	stepTimeout = 3 * time.Minute
)

var errInterrupted = errors.New("interrupted")

// options are the flags.
type options struct {
	keep    bool
	picture string
	trace   string
}

// run plays the demo. It leaves nothing behind, except the logs of a failure.
func run(ctx context.Context, out io.Writer, o options) error {
	fmt.Fprintln(out, "Starting Kubernetes and Cluster API")
	l, err := lab.Start(ctx, lab.Options{Progress: out})
	if err != nil {
		if ctx.Err() != nil {
			return errInterrupted
		}
		return err
	}

	err = play(ctx, l, out, o)
	switch {
	case err != nil && ctx.Err() != nil:
		err = errInterrupted
	case err != nil:
		l.KeepLogs()
		err = fmt.Errorf("%w\nThe logs are in %s", err, l.Dir)
	}
	fmt.Fprintln(out, "\nCleaning up")
	return errors.Join(err, l.Stop())
}

func play(ctx context.Context, l *lab.Lab, out io.Writer, o options) error {
	fmt.Fprintf(out, "Starting this provider and %d simulated hosts, all running. Only %s has a GPU\n", hostCount, gpuHost)
	manager, err := l.StartManager(ctx, lab.ManagerOptions{})
	if err != nil {
		return err
	}
	kubelet, err := kubernetes.NewForConfig(l.Config)
	if err != nil {
		return err
	}
	password := rand.Text()
	hosts := make([]*sim.Host, 0, hostCount)
	defer func() {
		for _, host := range hosts {
			host.Close()
		}
	}()
	// The story ends the pod, so that a slow machine misses no step. A host cannot be closed before that.
	podRuns, endPod := context.WithCancel(ctx)
	defer endPod()
	for i := range hostCount {
		name := "host-" + strconv.Itoa(i+1)
		var devices corev1.ResourceList
		if name == gpuHost {
			devices = corev1.ResourceList{"nvidia.com/gpu": resource.MustParse("1")}
		}
		host, err := sim.New(sim.Options{
			Name:     name,
			Client:   kubelet,
			Password: password,
			// Real hosts do not boot in step.
			BootTime:      2*time.Second + time.Duration(i)*300*time.Millisecond,
			ShutdownTime:  2 * time.Second,
			LeaseDuration: 4 * time.Second,
			Allocatable:   devices,
			RunPod: func(*sim.Host, *corev1.Pod) (handled bool, exitCode int32, message string) {
				<-podRuns.Done()
				return true, 0, ""
			},
		})
		if err != nil {
			return err
		}
		hosts = append(hosts, host)
		host.PowerOn()
	}
	w, err := newWatcher(l.Config, manager, hosts, out)
	if err != nil {
		return err
	}
	s := stage{lab: l, watcher: w, out: out}
	// A new pool takes up the hosts that it finds awake. kubectl can wait for only one new object at a time.
	for _, host := range hosts {
		if _, err := s.kubectl(ctx, "wait", "node/"+host.Name(), "--for=create", stepTimeoutFlag); err != nil {
			return err
		}
	}

	fmt.Fprintln(out, "\n== Apply a Cluster, a PowerHost for each host, and a pool with scaling: Policy. No pod needs a host")
	manifests, err := renderManifests(hosts, password)
	if err != nil {
		return err
	}
	if err := l.Apply(ctx, manifests); err != nil {
		return err
	}
	if err := w.await(ctx, 0); err != nil {
		return err
	}

	if err := s.followPod(ctx, endPod); err != nil {
		return err
	}
	if o.picture == "" {
		err = s.scaleByHand(ctx)
	} else {
		err = s.pose(ctx, o.picture)
	}
	if err == nil && o.trace != "" {
		err = takeEstimate(ctx, l, out, o.picture, o.trace)
	}
	if err != nil {
		return err
	}
	if !o.keep {
		fmt.Fprintln(out, "\nDone. Run `make demo KEEP=1` to play with the cluster yourself.")
		return nil
	}
	fmt.Fprintf(out, invitation, l.Kubeconfig, l.KubectlPath(), namespace, poolName, l.Dir, filepath.Dir(l.PluginPath()))
	return w.follow(ctx)
}

const invitation = `
The cluster stays up until Ctrl-C, and changes show below. In another terminal:

  export KUBECONFIG='%[1]s'
  export PATH='%[6]s':"$PATH"
  alias kubectl='"%[2]s"'

  kubectl powerhost status
  kubectl -n %[3]s scale machinedeployment %[4]s --replicas=3
  kubectl -n %[3]s get powerhosts,machines,nodes
  kubectl powerhost wake host-6 --for 10m --wait
  kubectl powerhost test host-1
  kubectl -n %[3]s describe powerhost host-6
  kubectl explain powerhost.spec

The pool is now scaled by hand. To have pods wake its hosts again:

  kubectl -n %[3]s patch powerpool %[4]s --type=merge -p '{"spec":{"scaling":"Policy","unneededSeconds":5}}'
  kubectl run mine --image=none --overrides='{"spec":{"nodeSelector":{"kubernetes.io/hostname":"host-2"}}}'
  kubectl delete pod mine

The logs are in %[5]s.

`
