// Package kubebin finds the Kubernetes programs that the lab runs, and fetches them when there are none.
package kubebin

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
)

const (
	// Version is the Kubernetes release that Fetch brings.
	Version = "1.34.3"

	// DirVariable is the environment variable that names a directory with all the programs.
	DirVariable = "KUBE_BIN_DIR"
)

// Program is the file name of a Kubernetes program.
type Program string

// The programs that the lab runs.
const (
	APIServer         Program = "kube-apiserver"
	ControllerManager Program = "kube-controller-manager"
	Scheduler         Program = "kube-scheduler"
	Kubectl           Program = "kubectl"
)

// These are found and fetched only on request, since only the end-to-end tests run them.
const (
	Kubelet Program = "kubelet"
	Kubeadm Program = "kubeadm"
)

var programs = []Program{APIServer, ControllerManager, Scheduler, Kubectl}

// Paths holds the absolute path of every Program.
type Paths map[Program]string

// ErrNotFetched means that the programs are nowhere to be found, and that Fetch would mend it.
var ErrNotFetched = errors.New("the Kubernetes programs are not on PATH or in the cache: run `make kubernetes`, or set " + DirVariable)

// Find looks in $KUBE_BIN_DIR if that is set, else on PATH, else in the cache. It takes all the
// programs from one place, because a lone kubectl on PATH may be of any version.
func Find(extra ...Program) (Paths, error) {
	wanted := slices.Concat(programs, extra)
	if dir := os.Getenv(DirVariable); dir != "" {
		paths, err := findIn(dir, wanted)
		if err != nil {
			return nil, fmt.Errorf("%s is set but incomplete: %w", DirVariable, err)
		}
		return paths, nil
	}
	if paths, err := findIn("", wanted); err == nil {
		return paths, nil
	}
	cache, err := cacheDir()
	if err != nil {
		return nil, err
	}
	paths, err := findIn(cache, wanted)
	if err != nil {
		return nil, ErrNotFetched
	}
	return paths, nil
}

// findIn searches PATH when dir is empty.
func findIn(dir string, wanted []Program) (Paths, error) {
	paths := Paths{}
	for _, program := range wanted {
		name := string(program)
		if dir != "" {
			var err error
			if name, err = filepath.Abs(filepath.Join(dir, name)); err != nil {
				return nil, err
			}
		}
		path, err := exec.LookPath(name)
		if err != nil {
			return nil, err
		}
		paths[program] = path
	}
	return paths, nil
}

// cacheDir is outside the checkout, so that a fresh clone downloads nothing.
func cacheDir() (string, error) {
	dir, err := os.UserCacheDir()
	if err != nil {
		return "", fmt.Errorf("finding a place to cache Kubernetes: %w", err)
	}
	return filepath.Join(dir, "powerhost", "kubernetes-"+Version+"-"+runtime.GOARCH), nil
}
