// Package chaos runs two managers, real Kubernetes and Cluster API, and a fleet of
// simulated hosts through a seeded schedule of faults, under the eyes of a checker.
package chaos

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"sync"
	"testing"
	"time"

	"github.com/go-logr/logr"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/klog/v2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	controlplanev1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/controlplane/v1alpha1"
	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/lab"
)

const poll = 200 * time.Millisecond

// controllerManagerArgs give each Node a pod range, and have Kubernetes give one up after two leases.
var controllerManagerArgs = []string{
	"--allocate-node-cidrs", "--cluster-cidr=10.240.0.0/12", "--node-monitor-grace-period=8s", "--node-monitor-period=2s",
}

var (
	seed     = flag.Uint64("seed", 1, "what the schedule of faults is made from")
	cycles   = flag.Int("cycles", 0, "how many power cycles to run; with 0, the run ends when each fault has struck once")
	poolSize = flag.Int("pool-size", 2, "how many hosts there are of each model")
	program  = flag.String("manager", "", "the absolute path of another manager than bin/manager, such as one built with -race")
	keepLogs = flag.Bool("keep-logs", false, "keep the logs of a run that passes too")

	theLab *lab.Lab
	admin  client.WithWatch
	// apiServer is held for writing while it is restarted, and for reading by a test that cannot do without it.
	apiServer sync.RWMutex
)

func TestMain(m *testing.M) {
	flag.Parse()
	if err := run(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(m *testing.M) (err error) {
	if *poolSize < 1 || *cycles < 0 {
		return errors.New("-pool-size must be at least 1, and -cycles at least 0")
	}
	ctrl.SetLogger(logr.Discard())
	klog.SetLogger(logr.Discard())
	SetDefaultEventuallyTimeout(2 * time.Minute)
	SetDefaultEventuallyPollingInterval(poll)
	scheme := runtime.NewScheme()
	if err := errors.Join(clientgoscheme.AddToScheme(scheme), clusterv1.AddToScheme(scheme),
		infrav1.AddToScheme(scheme), controlplanev1.AddToScheme(scheme)); err != nil {
		return err
	}

	ctx := context.Background()
	if theLab, err = lab.Start(ctx, lab.Options{ControllerManagerArgs: controllerManagerArgs}); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, theLab.Stop()) }()
	if _, err := theLab.Kubectl(ctx, "", "create", "--filename=../../templates/node-pods.yaml"); err != nil {
		return err
	}
	if admin, err = client.NewWithWatch(theLab.Config, client.Options{Scheme: scheme}); err != nil {
		return err
	}

	if m.Run() != 0 {
		theLab.KeepLogs()
		return fmt.Errorf("failed with seed %d; the logs are in %s", *seed, theLab.Dir)
	}
	if *keepLogs {
		theLab.KeepLogs()
		fmt.Println("The logs are in", theLab.Dir)
	}
	return nil
}

// pause reports whether the context has outlasted d.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}

// insist tries until it succeeds, since the API server may be down. It returns the last error if the context ends first.
func insist(ctx context.Context, try func() error) error {
	for {
		if err := try(); err == nil || !pause(ctx, poll) {
			return err
		}
	}
}

// await reports whether the condition came to hold before the context ended.
func await(ctx context.Context, holds func() bool) bool {
	for !holds() {
		if !pause(ctx, poll/4) {
			return false
		}
	}
	return true
}
