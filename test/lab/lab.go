// Package lab runs a real Kubernetes control plane and the real Cluster API manager as child
// processes, without root or a container engine, and starts this provider's built manager against them.
//
// `make lab` provides the programs. They die with the process that started them, however it ends.
package lab

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/lab/kubebin"
)

// Options configure a Lab.
type Options struct {
	// Progress, if set, gets a line for each step of the start.
	Progress io.Writer
	// WithoutClusterAPI makes a plain workload cluster: no Cluster API, and none of this provider's manifests.
	WithoutClusterAPI bool
	// ControllerManagerArgs are more flags for kube-controller-manager.
	ControllerManagerArgs []string
}

// Lab is a running cluster without Nodes. Its methods may be called concurrently.
type Lab struct {
	// Config connects as an administrator, with a high rate limit.
	Config *rest.Config
	// Kubeconfig is the path of an administrator's kubeconfig that refers to no other file.
	Kubeconfig string
	// Dir holds a <name>.log for each program.
	Dir string

	programs programs
	client   kubernetes.Interface
	servers  *controlPlane
	// servingCert is the PEM certificate, with its CA, that every server of the lab presents.
	servingCert []byte

	mu        sync.Mutex
	processes []*Process
	portLocks []io.Closer
	keepLogs  bool
	stopped   bool
}

// Start returns a Lab that is ready for use. The context bounds the start only: the Lab runs until Stop.
func Start(ctx context.Context, opts Options) (*Lab, error) {
	programs, err := findPrograms(!opts.WithoutClusterAPI)
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "powerhost-lab-")
	if err != nil {
		return nil, err
	}
	l := &Lab{Dir: dir, programs: programs}
	if err := l.start(ctx, opts); err != nil {
		// Whoever cancelled the start has no use for its logs.
		if !errors.Is(ctx.Err(), context.Canceled) {
			l.KeepLogs()
			err = fmt.Errorf("%w\nThe logs are in %s", err, dir)
		}
		return nil, errors.Join(err, l.Stop())
	}
	return l, nil
}

func (l *Lab) start(ctx context.Context, opts Options) error {
	if opts.Progress == nil {
		opts.Progress = io.Discard
	}
	if err := os.Mkdir(l.statePath(), 0o700); err != nil {
		return err
	}
	controlPlane, err := newControlPlane(ctx, l, opts.ControllerManagerArgs)
	if err != nil {
		return err
	}
	l.servers = controlPlane
	clusterAPI, err := newClusterAPI(ctx, l)
	if err != nil {
		return err
	}

	// The CRDs go in before kube-controller-manager starts, because its garbage collector
	// looks for new kinds only every 30 seconds.
	for _, step := range []struct {
		name       string
		run        func(context.Context) error
		management bool
	}{
		{name: "starting etcd", run: controlPlane.startEtcd},
		{name: "starting kube-apiserver", run: controlPlane.startAPIServer},
		{name: "installing Cluster API", run: clusterAPI.install, management: true},
		{name: "installing this provider", run: l.installProvider, management: true},
		{name: "starting kube-controller-manager", run: controlPlane.startControllerManager},
		{name: "starting kube-scheduler", run: controlPlane.startScheduler},
		{name: "starting the Cluster API manager", run: clusterAPI.start, management: true},
	} {
		if step.management && opts.WithoutClusterAPI {
			continue
		}
		began := time.Now()
		fmt.Fprintf(opts.Progress, "  %-36s", step.name)
		if err := step.run(ctx); err != nil {
			fmt.Fprintln(opts.Progress, "stopped")
			return fmt.Errorf("%s: %w", step.name, err)
		}
		fmt.Fprintf(opts.Progress, "%4.1fs\n", time.Since(began).Seconds())
	}
	return nil
}

// RestartAPIServer kills kube-apiserver, and returns when another serves at the same address.
func (l *Lab) RestartAPIServer(ctx context.Context) error {
	l.mu.Lock()
	for _, process := range l.processes {
		if process.name == string(kubebin.APIServer) {
			process.Kill()
		}
	}
	l.mu.Unlock()
	// Under load, /readyz can keep failing for a minute in which requests are served.
	return l.servers.runAPIServer(ctx, func(ctx context.Context) error {
		return l.client.CoreV1().RESTClient().Get().Resource("nodes").Do(ctx).Error()
	})
}

// KeepLogs makes Stop leave the logs in Dir.
func (l *Lab) KeepLogs() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.keepLogs = true
}

// Stop ends every program, managers included, and removes Dir, or all but the logs after KeepLogs.
// It is safe to repeat.
func (l *Lab) Stop() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.stopped = true

	// The data is about to be deleted, so a graceful shutdown would only cost time.
	for _, process := range slices.Backward(l.processes) {
		process.Kill()
	}
	var errs []error
	for _, lock := range l.portLocks {
		errs = append(errs, lock.Close())
	}
	l.processes, l.portLocks = nil, nil

	remove := l.Dir
	if l.keepLogs {
		remove = l.statePath()
	}
	return errors.Join(append(errs, os.RemoveAll(remove))...)
}

// statePath names something that is not a log: data, keys and kubeconfigs.
func (l *Lab) statePath(elem ...string) string {
	return filepath.Join(l.Dir, "state", filepath.Join(elem...))
}

var errStopped = errors.New("the lab has been stopped")
