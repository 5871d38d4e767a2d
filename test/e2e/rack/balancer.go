//go:build e2e && linux

package rack

import (
	"context"
	"crypto/tls"
	"io"
	"net"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/util/wait"
)

const apiServerPort = "6443"

// Balance stands in for a load balancer in front of the API servers that kubeadm starts on some hosts.
// It returns its own address, where it listens on their port.
func (r *Rack) Balance(hosts ...*Host) string {
	r.t.Helper()
	ctx := r.t.Context()
	r.balancers++
	address := NearLAN.address(200 + r.balancers)
	r.run("ip", "address", "add", address+"/24", "dev", NearLAN.bridge())
	listener, err := (&net.ListenConfig{}).Listen(ctx, "tcp", net.JoinHostPort(address, apiServerPort))
	r.g.Expect(err).NotTo(HaveOccurred())
	r.t.Cleanup(func() { _ = listener.Close() })

	var active atomic.Pointer[backend]
	active.Store(&backend{host: hosts[0], dropped: make(chan struct{})})
	// An API server that has lost its etcd member still takes connections, and answers nothing.
	go wait.UntilWithContext(ctx, func(ctx context.Context) {
		current := active.Load()
		if servesAPI(ctx, current.host) {
			return
		}
		if i := slices.IndexFunc(hosts, func(h *Host) bool { return h != current.host && servesAPI(ctx, h) }); i >= 0 {
			active.Store(&backend{host: hosts[i], dropped: make(chan struct{})})
			close(current.dropped)
			r.Logf("%s leads to %s", address, hosts[i].Name)
		}
	}, time.Second)
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go active.Load().serve(ctx, client)
		}
	}()
	return address
}

// backend gets every connection until it is dropped, which ends them.
type backend struct {
	host    *Host
	dropped chan struct{}
}

func (b *backend) serve(ctx context.Context, client net.Conn) {
	defer client.Close()
	server, err := (&net.Dialer{Timeout: time.Second}).DialContext(ctx, "tcp", net.JoinHostPort(b.host.Address, apiServerPort))
	if err != nil {
		return
	}
	defer server.Close()

	ended := make(chan struct{}, 2)
	forward := func(to, from net.Conn) {
		_, _ = io.Copy(to, from) // Either end may hang up.
		ended <- struct{}{}
	}
	go forward(server, client)
	go forward(client, server)
	select {
	case <-ended:
	case <-b.dropped:
	}
}

var healthChecker = &http.Client{
	Timeout:   3 * time.Second,
	Transport: &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}, //nolint:gosec // A balancer knows no CA, and sends no secret.
}

func servesAPI(ctx context.Context, h *Host) bool {
	if !h.IsOn() {
		return false
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "https://"+net.JoinHostPort(h.Address, apiServerPort)+"/readyz", http.NoBody)
	if err != nil {
		return false
	}
	response, err := healthChecker.Do(request)
	if err != nil {
		return false
	}
	defer response.Body.Close()
	return response.StatusCode == http.StatusOK
}
