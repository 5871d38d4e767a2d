package hardware

import (
	"encoding/hex"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/agent"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/simulation/kube"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/simulation/system"
)

const (
	agentRunTime = 100 * time.Millisecond
	// agentHeadStart lets the kubelet report the agent's end before the host goes down.
	agentHeadStart = 300 * time.Millisecond
)

// runAgent imitates "manager agent".
func (h *Host) runAgent(c *container) {
	args, flags := c.pod.Spec.Containers[0].Args, map[string]string{}
	for _, arg := range args[2:] {
		name, value, _ := strings.Cut(arg, "=")
		flags[name] = value
	}
	_, needsCard := flags["--needs-card"]
	o := order{SleepRequest: power.SleepRequest{BootID: flags["--boot-id"], State: infrav1.SleepState(flags["--state"]), NeedsCard: needsCard}, armMAC: flags["--arm-mac"]}
	_, o.EvenIfInUse = flags["--even-if-in-use"]
	var (
		result agent.Result
		fault  *power.Fault
	)
	switch expires, _ := time.Parse(time.RFC3339Nano, flags["--expires"]); {
	case args[1] == "wake":
		h.fleet.broadcast(h.options.LAN, flags["--mac"], h.secureOnOf(c.pod))
		result.Detail = "the broadcast address from eth0"
	case args[1] == "preflight":
		fault = h.objection(o)
	case h.now().After(expires):
		fault = power.Faultf(infrav1.PodFailedReason, "The order to sleep has expired, so the host was left running.")
	default:
		result.Warning, fault = h.sleepByAgent(o)
	}
	if fault != nil {
		result = agent.Result{Reason: fault.Reason, Message: fault.Message, Veto: fault.Veto}
	}
	c.end = exit(fault != nil, string(result.Encode()))
}

func (h *Host) sleepByAgent(o order) (warning string, _ *power.Fault) {
	if fault := h.objection(o); fault != nil {
		return "", fault
	}
	warning = h.arm(o)
	if fault := h.command(o.state(), infrav1.MethodNodePod); fault != nil {
		return "", fault
	}
	headStart := agentHeadStart
	if h.faults.DropOnShutdown {
		headStart = 0
	}
	h.fleet.loop.After(headStart, func() {
		if h.bootID == o.BootID {
			h.beginSleep(o.state())
		}
	})
	return warning, nil
}

func (h *Host) secureOnOf(pod *corev1.Pod) []byte {
	for _, variable := range pod.Spec.Containers[0].Env {
		if variable.Name != agent.SecureOnVariable {
			continue
		}
		ref := variable.ValueFrom.SecretKeyRef
		if secret := kube.Get[corev1.Secret](h.fleet.store, pod.Namespace, ref.Name); secret != nil {
			password, _ := hex.DecodeString(string(secret.Data[ref.Key]))
			return password
		}
	}
	return nil
}

// runJob plays a pod of the job method. Its script presses the host's button, or logs in and checks the boot ID.
func (f *Fleet) runJob(seen *corev1.Pod) {
	pod := kube.Get[corev1.Pod](f.store, seen.Namespace, seen.Name)
	switch {
	case pod == nil || kube.Finished(pod):
		return
	case pod.DeletionTimestamp != nil:
		_ = f.store.Delete(kube.Kubelet, pod, client.GracePeriodSeconds(0))
		return
	}
	env := map[string]string{}
	for _, variable := range pod.Spec.Containers[0].Env {
		env[variable.Name] = variable.Value
	}
	o := order{SleepRequest: power.SleepRequest{BootID: env["POWERHOST_BOOT_ID"], State: infrav1.SleepState(env["POWERHOST_SLEEP_STATE"])}}
	var problem string
	switch h := f.byName[env["POWERHOST_NODE_NAME"]]; {
	case h == nil || f.FailJobs:
		problem = "simulated failure of the job"
	case env["POWERHOST_ACTION"] == string(infrav1.JobWake):
		h.powerOn(infrav1.MethodJob)
	case !h.answers() || (o.BootID != "" && o.BootID != h.bootID) || h.command(o.state(), infrav1.MethodJob) != nil:
		problem = "the host did not take the command"
	default:
		h.beginSleep(o.state())
	}
	kube.Edit(f.store, kube.Kubelet, pod, func(pod *corev1.Pod) { writePodStatus(pod, system.ManagementNode, exit(problem != "", problem)) })
}
