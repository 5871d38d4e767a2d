package lab

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/lab/kubebin"
)

// What `make lab` builds, relative to the checkout.
const (
	etcdProgram       = "bin/etcd"
	clusterAPIProgram = "bin/cluster-api-manager"
	clusterAPIConfig  = "bin/cluster-api-config"
	managerProgram    = "bin/manager"
	pluginProgram     = "bin/kubectl-powerhost"
)

// programs says where the things that the lab runs are.
type programs struct {
	checkout   string
	kubernetes kubebin.Paths
}

func findPrograms(withClusterAPI bool) (programs, error) {
	checkout, err := findCheckout()
	if err != nil {
		return programs{}, err
	}
	p := programs{checkout: checkout}
	if p.kubernetes, err = kubebin.Find(); err != nil {
		return programs{}, err
	}
	if withClusterAPI {
		return p, p.require(etcdProgram, clusterAPIProgram, clusterAPIConfig)
	}
	return p, p.require(etcdProgram)
}

// findCheckout looks upwards from the working directory, which under go test is the package's.
func findCheckout() (string, error) {
	dir, err := os.Getwd()
	if err != nil {
		return "", err
	}
	for {
		if _, err := os.Stat(filepath.Join(dir, "hack", "tools", "go.mod")); err == nil {
			return dir, nil
		}
		parent := filepath.Dir(dir)
		if parent == dir {
			return "", errors.New("the lab must be started from inside a checkout of cluster-api-provider-powerhost")
		}
		dir = parent
	}
}

func (p programs) path(name string) string {
	return filepath.Join(p.checkout, name)
}

func (p programs) require(names ...string) error {
	for _, name := range names {
		if _, err := os.Stat(p.path(name)); err != nil {
			return fmt.Errorf("%s is missing, run `make lab`: %w", name, err)
		}
	}
	return nil
}
