// Package integration tests the built manager, under its shipped RBAC, against
// real Kubernetes and Cluster API. Only the hosts are simulated.
//
// The tests share one control plane. Each has a namespace, a Cluster and a
// manager process of its own, and ends by checking the provider's promises.
package integration

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"testing"
	"time"

	"github.com/go-logr/logr"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	controlplanev1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/controlplane/v1alpha1"
	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/lab"
)

const (
	patience = 2 * time.Minute
	poll     = 200 * time.Millisecond
	// lease is the simulated kubelets' lease duration: a fifth of a real one.
	lease = 8 * time.Second
	// aWhile is long enough for the provider to have acted, if it were going to.
	aWhile = lease + 2*time.Second
)

var (
	theLab *lab.Lab
	scheme = runtime.NewScheme()
	// admin reads from the API server. cached spares it the tests' polling.
	admin     client.Client
	cached    cache.Cache
	clientset kubernetes.Interface
)

func TestMain(m *testing.M) {
	if err := run(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(m *testing.M) (err error) {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	ctrl.SetLogger(logr.Discard())
	SetDefaultEventuallyTimeout(patience)
	SetDefaultEventuallyPollingInterval(poll)
	SetDefaultConsistentlyDuration(aWhile)
	SetDefaultConsistentlyPollingInterval(poll)
	if err := errors.Join(clientgoscheme.AddToScheme(scheme), clusterv1.AddToScheme(scheme),
		infrav1.AddToScheme(scheme), controlplanev1.AddToScheme(scheme)); err != nil {
		return err
	}

	if theLab, err = lab.Start(ctx, lab.Options{}); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, theLab.Stop()) }()
	if _, err := theLab.Kubectl(ctx, "", "apply", "--filename=../../templates/node-pods.yaml"); err != nil {
		return err
	}
	if admin, err = client.New(theLab.Config, client.Options{Scheme: scheme}); err != nil {
		return err
	}
	if clientset, err = kubernetes.NewForConfig(theLab.Config); err != nil {
		return err
	}
	if cached, err = cache.New(theLab.Config, cache.Options{Scheme: scheme}); err != nil {
		return err
	}
	go func() { _ = cached.Start(ctx) }()
	cached.WaitForCacheSync(ctx)

	if m.Run() != 0 {
		theLab.KeepLogs()
		return fmt.Errorf("tests failed; the logs are in %s", theLab.Dir)
	}
	return checkClusterAPIsRights()
}

// checkClusterAPIsRights fails if the token of source Local was ever too weak for Cluster API.
func checkClusterAPIsRights() error {
	said, err := os.ReadFile(filepath.Join(theLab.Dir, "cluster-api.log"))
	if refusal := regexp.MustCompile(`.*powerhost-workload\\?" cannot.*`).Find(said); refusal != nil {
		return fmt.Errorf("the shipped RBAC refused Cluster API: %s", refusal)
	}
	return err
}
