package integration

import (
	"slices"
	"sync/atomic"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/sim"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/sim/chassis"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/sim/ipmibmc"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/sim/redfishbmc"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/sim/robot"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/sim/webdevice"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/sim/webdevice/example"
)

const (
	bmcUser, bmcPassword = "operator", "staple-4c19e0"
	// nodePods is the namespace of templates/node-pods.yaml.
	nodePods   = "powerhost-node-pods"
	agentImage = "example.com/powerhost:test"
	jobImage   = "example.com/switch:test"
)

var (
	serverNumbers atomic.Int64
	// offBelow lies between webdevice's StandbyWatts and IdleWatts.
	offBelow = resource.NewQuantity(10, resource.DecimalSI)
)

// only keeps, of the methods that a host has by default, those named.
func only(methods ...infrav1.PowerMethod) hostOption {
	return spec(func(s *infrav1.PowerHostSpec) {
		if !slices.Contains(methods, infrav1.MethodWakeOnLAN) {
			s.Power.WakeOnLAN = nil
		}
		if !slices.Contains(methods, infrav1.MethodSSH) {
			s.Power.SSH = nil
		}
	})
}

var nodePod = spec(func(s *infrav1.PowerHostSpec) { s.Power.NodePod = &infrav1.NodePod{} })

func relayedBy(selector map[string]string) hostOption {
	return spec(func(s *infrav1.PowerHostSpec) {
		s.Power.WakeOnLAN.Relay = &infrav1.WakeOnLANRelay{NodeSelector: selector}
	})
}

// deviceSecret gives each device a Secret of its own.
func (h *host) deviceSecret(method infrav1.PowerMethod) infrav1.SecretReference {
	return infrav1.SecretReference{Name: h.Name() + "-" + string(method[:4])}
}

func (h *host) setLogin(method infrav1.PowerMethod, username, password string) infrav1.SecretReference {
	ref := h.deviceSecret(method)
	h.site.setSecret(ref.Name, map[string]string{"username": username, "password": password})
	return ref
}

func (h *host) addRedfish(machine chassis.Chassis) *redfishbmc.BMC {
	bmc, err := redfishbmc.New(redfishbmc.Options{Chassis: machine, Username: bmcUser, Password: bmcPassword})
	h.site.Expect(err).NotTo(HaveOccurred())
	h.site.atEnd(bmc.Close)
	h.object.Spec.Power.Redfish = &infrav1.Redfish{
		Address: bmc.Address(), CredentialsRef: h.setLogin(infrav1.MethodRedfish, bmcUser, bmcPassword+"\n"), TLS: infrav1.TLS{Fingerprint: bmc.Fingerprint()},
	}
	return bmc
}

// withRedfish returns a host with a BMC, which is not enrolled yet.
func (s *site) withRedfish(name string, options ...hostOption) (*host, *redfishbmc.BMC) {
	h := s.newHost(name, options...)
	bmc := h.addRedfish(h.Host)
	return h, bmc
}

func (h *host) addIPMI(machine chassis.Chassis) *ipmibmc.BMC {
	bmc := ipmibmc.Start(h.site.t, ipmibmc.Options{Chassis: machine, Username: bmcUser, Password: bmcPassword})
	h.object.Spec.Power.IPMI = &infrav1.IPMI{Address: "ipmi://" + bmc.Address(), CredentialsRef: h.setLogin(infrav1.MethodIPMI, bmcUser, bmcPassword)}
	return bmc
}

func (h *host) addRobot(machine chassis.Chassis) *robot.Service {
	service, number := robot.New(nil), serverNumbers.Add(1)
	h.site.atEnd(service.Close)
	service.Add(number, robot.Server{Chassis: machine})
	h.object.Spec.Power.HetznerRobot = &infrav1.HetznerRobot{
		Address: service.URL(), ServerNumber: number, CredentialsRef: h.setLogin(infrav1.MethodHetznerRobot, robot.Username, robot.Password),
	}
	return service
}

// addWebDevice declares the device as the product's file in examples/http does.
func (h *host) addWebDevice(device webdevice.Device) {
	h.site.atEnd(device.Close)
	declared, secret, err := example.For(device)
	h.site.Expect(err).NotTo(HaveOccurred())
	declared.CredentialsRef = h.deviceSecret(infrav1.MethodHTTP)
	data := map[string]string{}
	for key, value := range secret {
		data[key] = string(value)
	}
	h.site.setSecret(declared.CredentialsRef.Name, data)
	h.object.Spec.Power.HTTP = &declared
}

// addJob declares a job whose pods run on worker, which must have runJobs as its RunPod.
func (h *host) addJob(worker *host) {
	h.site.create(&corev1.PodTemplate{ObjectMeta: h.site.meta(h.Name()), Template: corev1.PodTemplateSpec{Spec: corev1.PodSpec{
		NodeSelector: map[string]string{corev1.LabelHostname: worker.Name()},
		Containers:   []corev1.Container{{Name: "switch", Image: jobImage}},
	}}})
	h.object.Spec.Power.Job = &infrav1.Job{PodTemplateRef: infrav1.PodTemplateReference{Name: h.Name()}}
}

// jobWorker returns a running host, not enrolled, whose pods switch the host in their environment after a delay.
func (s *site) jobWorker(delay *atomic.Int64) *host {
	return s.newHost("worker", hardware(func(o *sim.Options) {
		o.RunPod = func(_ *sim.Host, pod *corev1.Pod) (bool, int32, string) {
			env := map[string]string{}
			for _, variable := range pod.Spec.Containers[0].Env {
				env[variable.Name] = variable.Value
			}
			time.Sleep(time.Duration(delay.Load()))
			current := get[corev1.Pod](s, pod.Namespace, pod.Name)
			i := slices.IndexFunc(s.allHosts(), func(h *host) bool { return h.Name() == env["POWERHOST_NODE_NAME"] })
			switch {
			case i < 0:
				return true, 1, "No such host."
			case delay.Load() > 0 && (current == nil || !current.DeletionTimestamp.IsZero()):
				return true, 137, ""
			case env["POWERHOST_ACTION"] == "Wake":
				s.allHosts()[i].PowerOn()
			default:
				s.allHosts()[i].SoftOff()
			}
			return true, 0, ""
		}
	})).boot()
}
