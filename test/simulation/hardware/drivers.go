package hardware

import (
	"cmp"
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power/http"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power/ipmi"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power/methods"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power/redfish"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power/ssh"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power/wakeonlan"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/simulation/kube"
)

const (
	lanLatency = time.Millisecond
	// probeLimit is how long the real probe waits for an answer.
	probeLimit = 2 * time.Second
)

// drivers run on the manager's goroutines, and touch the fleet only inside kube.Do.
type drivers struct {
	fleet   *Fleet
	process *kube.Process
}

// Drivers returns those of one process of the manager.
func (f *Fleet) Drivers(process *kube.Process) methods.Drivers { return drivers{f, process} }

func (d drivers) Redfish(config redfish.Config) (methods.Device, error) {
	return &deviceDriver{
		drivers: d, method: infrav1.MethodRedfish, address: config.Spec.Address, limit: time.Minute,
		password: config.Login.Password, secret: config.Login.SecretName, fingerprint: config.Spec.TLS.Fingerprint,
	}, nil
}

func (d drivers) IPMI(config ipmi.Config) (methods.Device, error) {
	return &deviceDriver{drivers: d, method: infrav1.MethodIPMI, address: config.Spec.Address, password: config.Login.Password, secret: config.Login.SecretName, limit: 10 * time.Second}, nil
}

func (d drivers) HTTP(config http.Config) (methods.HTTPDevice, error) {
	device := &deviceDriver{
		drivers: d, method: infrav1.MethodHTTP, address: config.Spec.PowerOn.URL, limit: 10 * time.Second,
		password: string(config.Secret[corev1.BasicAuthPasswordKey]), secret: config.Spec.CredentialsRef.Name,
	}
	return &httpDriver{deviceDriver: device, spec: config.Spec}, nil
}

func (d drivers) SSH(config ssh.Config) methods.Login { return sshDriver{d, config} }

func (d drivers) WakeOnLAN(config wakeonlan.Config) power.Waker { return packetDriver{d, config} }

func (d drivers) Probe(address string, _ int) power.Prober { return probeDriver{d, address} }

type packetDriver struct {
	drivers
	config wakeonlan.Config
}

func (d packetDriver) Wake(ctx context.Context) (power.Report, error) {
	mac := d.config.MAC.String()
	call := kube.Call{Verb: "wake", Kind: string(infrav1.MethodWakeOnLAN), Name: mac, Device: true, Write: true, Latency: lanLatency}
	report, err := kube.Do(ctx, d.process, call, func() (power.Report, error) {
		d.fleet.broadcast("", mac, d.config.SecureOn)
		return power.Report{Detail: "198.19.255.255:9 from eth0"}, nil
	})
	if err != nil {
		return report, power.Faultf(infrav1.WakeFailedReason, "Cannot send a magic packet: %v.", err)
	}
	return report, nil
}

type probeDriver struct {
	drivers
	address string
}

func (d probeDriver) Probe(ctx context.Context) (power.Answer, error) {
	call := kube.Call{Verb: "probe", Kind: "address", Name: d.address, Device: true, Latency: lanLatency}
	answers, err := kube.Do(ctx, d.process, call, func() (bool, error) { return d.fleet.byAddress[d.address].answers(), nil })
	if answers {
		return power.Open, nil
	}
	if err = cmp.Or(err, d.process.Pause(ctx, d.address, probeLimit)); err != nil {
		return "", power.Faultf(infrav1.HostUnreachableReason, "Cannot tell whether %s answers: %v.", d.address, err)
	}
	return power.Silent, nil
}
