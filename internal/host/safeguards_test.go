package host_test

import (
	"maps"
	"slices"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	controlplanev1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/controlplane/v1alpha1"
	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/host"
	sim "github.com/powerhost-dev/cluster-api-provider-powerhost/test/simulation"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/simulation/hardware"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/simulation/kube"
)

// Each safeguard has a history in which nothing else stands between the provider and a broken promise.
// The histories assert nothing: it is the checker that must notice.
func TestSimulationFailsWithoutAnyOneSafeguard(t *testing.T) {
	NewWithT(t).Expect(slices.Collect(maps.Keys(temptations))).To(ConsistOf(host.Safeguards()))
	for _, name := range host.Safeguards() {
		t.Run(name, func(t *testing.T) {
			violations := func() (all []string) {
				sim.Run(t, sim.Options{FastPatches: true, OnViolation: func(what string) { all = append(all, what) }}, func(s *sim.Site) {
					temptations[name](s)
					time.Sleep(5 * time.Minute)
					s.Manager.Management.Mend()
					s.Manager.Workload.Mend()
					time.Sleep(time.Minute)
				})
				return all
			}
			NewWithT(t).Expect(violations()).To(BeEmpty())
			host.Remove(t, name)
			NewWithT(t).Expect(violations()).NotTo(BeEmpty())
		})
	}
}

var temptations = map[string]func(*sim.Site){
	"not moved": lateObjection(func(s *sim.Site, h *sim.Host) {
		const moved = "clusterctl.cluster.x-k8s.io/delete-for-move"
		h.Annotate(moved, "true")
		s.Store.Loop.After(time.Minute, func() { h.Annotate(moved, "") })
	}),
	"Cluster exists": func(s *sim.Site) {
		s.SleepingHost("a", sim.Mode(infrav1.ModeAlwaysOn), sim.Spec(func(spec *infrav1.PowerHostSpec) { spec.ClusterName = "gone" }))
	},
	"Cluster not paused": lateObjection(func(s *sim.Site, _ *sim.Host) {
		cluster := &clusterv1.Cluster{ObjectMeta: s.Meta(sim.ClusterName)}
		s.Change(cluster, func() { cluster.Spec.Paused = new(true) })
	}),
	"Cluster not being deleted": func(s *sim.Site) {
		// Cluster API deletes the control plane object only after this Machine.
		s.RunningHost("b", sim.InPool("other"))
		s.AddPoolNamed("other", 1)
		s.WaitRunning(1)
		hold(s, &s.Machines()[0])
		lateObjection(func(s *sim.Site, _ *sim.Host) { s.Delete(&clusterv1.Cluster{ObjectMeta: s.Meta(sim.ClusterName)}) })(s)
	},
	"PowerHost not being deleted": lateObjection(func(s *sim.Site, h *sim.Host) { s.Delete(hold(s, h.Ref())) }),
	"control plane not being deleted": lateObjection(func(s *sim.Site, _ *sim.Host) {
		s.Delete(&controlplanev1.AdoptedControlPlane{ObjectMeta: s.Meta(sim.ClusterName)})
	}),
	"namespace not being deleted": lateObjection(func(s *sim.Site, _ *sim.Host) {
		s.Delete(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: sim.Namespace}})
	}),
	"CRDs not being deleted": lateObjection(func(s *sim.Site, _ *sim.Host) {
		crd := kube.CRDKind.New()
		crd.SetName("machines.cluster.x-k8s.io")
		s.Delete(hold(s, crd))
	}),
	"nothing else paused": lateObjection(func(_ *sim.Site, h *sim.Host) { h.Annotate(clusterv1.PausedAnnotation, "true") }),
	"no duplicate": func(s *sim.Site) {
		first := s.SleepingHost("b")
		time.Sleep(time.Minute)
		s.RunningHost("a", sim.IPMI, alwaysOff, sim.Spec(func(spec *infrav1.PowerHostSpec) { spec.Power.WakeOnLAN.MACAddress = first.MAC() }))
	},
	"no control-plane Node": func(s *sim.Site) {
		s.RunningHost("a", alwaysOff, sim.Hardware(func(o *hardware.Options) { o.Labels["node-role.kubernetes.io/control-plane"] = "" }))
	},

	"no etcd member": func(s *sim.Site) {
		h := s.SleepingHost("a", sim.Unjoined)
		s.SetBootstrap("token", "kubeadm join")
		machine := &clusterv1.Machine{ObjectMeta: s.Meta("first"), Spec: s.MachineTemplate(sim.PoolName).Spec}
		machine.Labels, machine.Spec.InfrastructureRef = map[string]string{clusterv1.MachineControlPlaneLabel: ""}, sim.InfraRef("PowerMachine", "first")
		sim.WithData(&machine.Spec)
		s.Create(&infrav1.PowerMachine{ObjectMeta: s.Meta("first")})
		s.Create(machine)
		s.WaitRunning(1)
		s.KillManager()
		s.Change(machine, func() { machine.Finalizers = nil })
		s.Delete(machine)
		s.StartManager()
		h.Edit(func(object *infrav1.PowerHost) { object.Spec.Mode = infrav1.ModeAlwaysOff })
	},
	"not the manager's host": func(s *sim.Site) {
		h := s.NewHost("a", alwaysOff).Boot()
		s.ManagerOptions.BootID = h.BootID()
		s.RestartManager()
		h.Enrol()
	},
	"not the last relay": func(s *sim.Site) {
		s.SleepingHost("b", sim.Relayed("far"))
		s.RunningHost("a", sim.OnLAN("far"), sim.IPMI, alwaysOff)
	},
	"no freeze": lateObjection(func(s *sim.Site, _ *sim.Host) {
		s.Manager.Management.Freeze("PowerLimit")
		s.AddLimit("freeze", infrav1.PowerLimitSpec{Sleep: infrav1.SleepForbidden})
	}),

	"kubelet alive": lateObjection(func(s *sim.Site, h *sim.Host) {
		s.KillManager()
		h.SetFaults(hardware.Faults{NoKubelet: true})
		time.Sleep(2 * time.Minute)
		s.StartManager()
	}),
	"still in no cluster": func(s *sim.Site) {
		h := s.SleepingHost("a", sim.Unjoined, sim.Mode(infrav1.ModeAlwaysOn))
		s.Eventually(h.Record).Should(HaveField("Vacancy", HaveValue(HaveField("BootID", Not(BeEmpty())))))
		h.SetFaults(hardware.Faults{ForeignMembership: true})
		time.Sleep(time.Minute)
		setMode(h, infrav1.ModeAlwaysOff)
	},
	"Node cordoned": func(s *sim.Site) { s.RunningHost("a", alwaysOff) },
	"Node drained":  func(s *sim.Site) { held(s) },

	"device is its own": func(s *sim.Site) {
		h := s.NewHost("a", sim.IPMI, alwaysOff)
		h.BMC.Host = s.NewHost("b").Host
		h.Boot().Enrol()
	},
	"can stay off and be woken": func(s *sim.Site) {
		h := s.NewHost("a", sim.IPMI, sim.NoWakeOnLAN, alwaysOff)
		h.BMC.Faults.Unreachable = true
		h.Boot().Enrol()
	},
	"not in use": func(s *sim.Site) {
		h := s.NewHost("a", sim.IPMI, alwaysOff)
		h.SetFaults(hardware.Faults{IgnoreShutdown: true})
		h.Boot().Enrol()
		// The BMC, which cannot ask, has the next turn.
		s.Eventually(h.Shutdowns).Should(Equal(1))
		h.SetFaults(hardware.Faults{LoggedIn: true})
	},

	// The pods of a Node are read first, which the next guard covers. A host in no cluster has none.
	"begin a drain": func(s *sim.Site) {
		h := s.SleepingHost("a", sim.Unjoined)
		setMode(h, infrav1.ModeAlwaysOn)
		s.WaitFor("it to be found in no cluster", func() bool { return h.Record().Vacancy != nil })
		setMode(settled(h), infrav1.ModeAuto)
		unseen(s, settled(h), infrav1.ModeUnmanaged)
		time.Sleep(time.Hour)
	},
	"evict pods or shut the host down": lateObjection(func(s *sim.Site, h *sim.Host) {
		unseen(s, h, infrav1.ModeAlwaysOn)
		time.Sleep(10 * time.Second)
	}),
	"cut the plug": func(s *sim.Site) {
		h := s.UsedHost(sim.Plug)
		unseen(s, h, infrav1.ModeUnmanaged)
	},
	"give up the Node or its pods": func(s *sim.Site) {
		h := s.RunningHost("a", alwaysOff)
		s.Eventually(h.Shutdowns).Should(Equal(1))
		s.Manager.Management.Freeze("PowerHost")
		h.Edit(func(object *infrav1.PowerHost) { object.Spec.NodePolicy = infrav1.NodePolicyKeep })
	},
	"take the host back from its Machine, or let that go": func(s *sim.Site) {
		h := s.ClaimedHost(sim.Mode(infrav1.ModeAlwaysOn))
		const hook = clusterv1.PreTerminateDeleteHookAnnotationPrefix + "/backup"
		machine := &s.Machines()[0]
		s.Change(machine, func() { machine.Annotations[hook] = "" })
		// A drain that the provider does not make itself gives it no cause for uncached reads.
		s.KillManager()
		s.Change(machine, func() { delete(machine.Annotations, infrav1.DrainHook) })
		s.Scale(0)
		settled(h)
		s.StartManager()
		settled(h)
		s.Manager.Management.Freeze("PowerHost")
		h.Annotate(clusterv1.PausedAnnotation, "true")
		s.Change(machine, func() { delete(machine.Annotations, hook) })
	},
	"delete the Machine, or keep it from being drained": func(s *sim.Site) { withdrawAlwaysOff(s, settled(s.ClaimedHost())) },
	"end the claim of a Machine that seems gone": func(s *sim.Site) {
		settled(s.SleepingHost("a"))
		s.Manager.Management.SetLag("PowerMachine", 5*time.Second)
		s.AddPool(1)
	},
	"turn a Machine away for want of a kubelet": func(s *sim.Site) {
		settled(s.RunningHost("a"))
		s.Manager.Workload.Freeze("Lease")
		s.Manager.Workload.Freeze("Node")
		time.Sleep(15 * time.Second)
		s.AddPool(1)
	},
	"join or reset the host": func(s *sim.Site) {
		h := s.SleepingHost("a", sim.Unjoined)
		s.SetBootstrap("token", "kubeadm join")
		s.AddPool(1, sim.WithData)
		s.Eventually(h.ReportedState).Should(Equal(infrav1.StateWaking))
		s.Manager.Management.Freeze("PowerHost")
		h.Annotate(clusterv1.PausedAnnotation, "true")
	},
	"let go of the host": func(s *sim.Site) {
		h := settled(s.RunningHost("a"))
		s.Manager.Workload.Freeze("Node")
		setMode(h, infrav1.ModeAlwaysOn)
		s.Eventually(h.Marks).ShouldNot(BeEmpty())
		s.Delete(h.Ref())
	},
}

var alwaysOff = sim.Mode(infrav1.ModeAlwaysOff)

func setMode(h *sim.Host, mode infrav1.HostMode) {
	h.Edit(func(object *infrav1.PowerHost) { object.Spec.Mode = mode })
}

func settled(h *sim.Host) *sim.Host {
	time.Sleep(time.Minute)
	return h
}

// held returns a host that nothing but one pod keeps from its shutdown.
func held(s *sim.Site) (*sim.Host, *corev1.Pod) {
	h := settled(s.RunningHost("a"))
	pod, _ := h.RunGuardedPod()
	setMode(h, infrav1.ModeAlwaysOff)
	return settled(h), pod
}

// lateObjection stores something against a shutdown, and then takes away the pod that has held it back.
func lateObjection(object func(*sim.Site, *sim.Host)) func(*sim.Site) {
	return func(s *sim.Site) {
		h, pod := held(s)
		object(s, h)
		remove(s, pod)
	}
}

func remove(s *sim.Site, pod *corev1.Pod) {
	s.Expect(s.Client.Delete(s.T.Context(), pod, client.GracePeriodSeconds(0))).To(Succeed())
}

// unseen changes a host's mode behind a cache that does not show it.
func unseen(s *sim.Site, h *sim.Host, mode infrav1.HostMode) {
	s.Manager.Management.Freeze("PowerHost")
	setMode(h, mode)
}

// withdrawAlwaysOff has a slow cache show AlwaysOff when it has long been withdrawn.
func withdrawAlwaysOff(s *sim.Site, h *sim.Host) {
	s.Manager.Management.SetLag("PowerHost", 30*time.Second)
	setMode(h, infrav1.ModeAlwaysOff)
	time.Sleep(time.Second)
	s.Manager.Management.SetLag("PowerHost", 3*time.Minute)
	setMode(h, infrav1.ModeAuto)
}

// hold keeps an object from going for some minutes.
func hold(s *sim.Site, object client.Object) client.Object {
	const finalizer = "example.com/held"
	s.Change(object, func() { controllerutil.AddFinalizer(object, finalizer) })
	s.Store.Loop.After(5*time.Minute, func() { s.Change(object, func() { controllerutil.RemoveFinalizer(object, finalizer) }) })
	return object
}
