package sim

import (
	"maps"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
)

// containers are the pods that really run in one boot. They outlive the kubelet,
// and nothing that the API server says ends one until the kubelet has heard of it.
type containers struct {
	mu      sync.Mutex
	running map[podKey]bool
}

func newContainers() *containers { return &containers{running: map[podKey]bool{}} }

// Runs reports whether this very pod runs on the host, or is frozen with it, whatever the API server says.
func (h *Host) Runs(pod *corev1.Pod) bool {
	h.mu.Lock()
	c := h.containers
	h.mu.Unlock()
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.running[keyOf(pod)]
}

func (c *containers) set(pod *corev1.Pod, runs bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if runs {
		c.running[keyOf(pod)] = true
	} else {
		delete(c.running, keyOf(pod))
	}
}

func (c *containers) keepOnly(pods []corev1.Pod) {
	c.mu.Lock()
	defer c.mu.Unlock()
	maps.DeleteFunc(c.running, func(key podKey, _ bool) bool {
		return !slices.ContainsFunc(pods, func(pod corev1.Pod) bool { return keyOf(&pod) == key })
	})
}
