//go:build e2e && linux

// Package e2e tests the released provider as its users run it: installed by clusterctl, on real kubelets.
package e2e

import (
	"os"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

// patience allows for a small machine that runs several racks, and a compiler too.
const patience = 3 * time.Minute

// skipIfShort leaves a short run with a new user's path, the pod network and one real operating system.
func skipIfShort(t *testing.T) {
	t.Helper()
	if testing.Short() {
		t.Skip("It is slow, and -short is set.")
	}
}

func TestMain(m *testing.M) {
	log.SetLogger(klog.Background())
	SetDefaultEventuallyTimeout(patience)
	SetDefaultEventuallyPollingInterval(500 * time.Millisecond)
	SetDefaultConsistentlyPollingInterval(500 * time.Millisecond)
	os.Exit(m.Run())
}
