//go:build e2e && linux

package e2e

import (
	"fmt"
	"slices"
	"testing"

	. "github.com/onsi/gomega"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/e2e/rack"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/e2e/sandbox"
)

// unlikePool is one pool, of hosts that each have something that no other has. A Machine
// that is left to itself takes the host named idle.
type unlikePool struct {
	*pool
	backup, storage *rack.Host
	volume          *localVolume
}

func TestPodsWakeExactlyTheirHostWithNoAutoscaler(t *testing.T) {
	sandbox.StartEarly(t)
	onSite(t, func(s *site) {
		trainer := s.addHosts("trainer", 1, rack.HostOptions{Taint: &gpuTaint})[0]
		s.fitGPU(trainer, gpu)
		p := s.adoptUnlikeHosts()
		s.Eventually(func(g Gomega) { g.Expect(s.node(g, trainer).Status.Allocatable).To(HaveKey(gpu)) }).Should(Succeed())

		s.step("hosts that nothing needs go to sleep", func() {
			s.kubectl(`patch powerpool/%s --type=merge --patch='{"spec":{"scaling":"Policy","unneededSeconds":10}}'`, p.name)
			p.awaitSize(0)
		})
		p.serveTiedPods()
		s.step("a pod that is made with a nodeName wakes its host, and is known to need it", func() {
			p.expectOneCycleOf(p.backup, func() {
				named := s.deploy("named", 1, func(pod *corev1.PodSpec) { pod.NodeName = p.backup.Name })
				named.awaitOn([]*rack.Host{p.backup})
				s.Eventually(func() string { return s.kubectl("get powerclusters --output=jsonpath={..plan.hosts}") }).Should(ContainSubstring("fits on no other Node"))
				named.scale(0)
			})
		})
		s.step("a GPU pod wakes its host", func() {
			p.expectOneCycleOf(trainer, func() {
				training := s.deploy("training", 1, needingGPU)
				training.awaitOn([]*rack.Host{trainer})
				training.scale(0)
			})
		})
	}, rack.BusyboxImage, rack.LocalPathImage)
}

func TestTiedPodsWakeExactlyTheirHostBesideTheAutoscaler(t *testing.T) {
	onAutoscaledSite(t, func(s *site) {
		p := s.adoptUnlikeHosts(autoscaled)
		s.startAutoscaler()
		p.awaitSize(0)
		p.serveTiedPods()
	}, rack.BusyboxImage, rack.LocalPathImage)
}

// adoptUnlikeHosts adds three hosts to those of the site, and leaves no pod on any.
func (s *site) adoptUnlikeHosts(variables ...string) unlikePool {
	s.t.Helper()
	s.home.InstallLocalPathProvisioner()
	model := rack.HostOptions{Images: []rack.Image{rack.BusyboxImage}}
	idle := s.addHosts("idle", 1, model)[0]
	p := unlikePool{backup: s.addHosts("backup", 1, model)[0], storage: s.addHosts("storage", 1, model)[0]}
	p.volume = s.makeLocalVolume(p.storage)
	// From here on, only the volume ties the pod to its host.
	s.home.Workstation.Run(`kubectl patch deployment/database --type=merge --patch='{"spec":{"replicas":0,"template":{"spec":{"nodeSelector":null}}}}'`)
	p.pool = s.adopt(workers, s.hosts, variables...)
	s.patchHost(idle, `{"priority":10}`)
	return p
}

func (p unlikePool) serveTiedPods() {
	s := p.site
	s.t.Helper()
	s.step("a CronJob that is pinned by name wakes its host", func() {
		p.expectOneCycleOf(p.backup, func() { s.runCronJobOnce(p.backup) })
	})
	s.step("a pod with a local volume wakes its host", func() {
		p.expectOneCycleOf(p.storage, func() {
			p.volume.user.scale(1)
			p.volume.expectReadByANewPod()
			p.volume.user.scale(0)
		})
	})
}

// expectOneCycleOf has work be done on a pool that sleeps, for which only this host may wake.
func (p *pool) expectOneCycleOf(host *rack.Host, work func()) {
	p.site.t.Helper()
	wakes, history := p.wakes(), host.History()
	work()
	p.awaitSize(0)
	p.site.Expect(host.History()).To(Equal(slices.Concat(history, []rack.Event{rack.Woken, rack.ShutDown})))
	p.site.Expect(p.wakes()).To(Equal(wakes+1), "the wakes of all hosts")
}

// runCronJobOnce returns when a Job that was started by the clock has succeeded on a host.
func (s *site) runCronJobOnce(host *rack.Host) {
	s.t.Helper()
	pod := corev1.PodSpec{RestartPolicy: corev1.RestartPolicyNever, Containers: []corev1.Container{{
		Name: "backup", Image: rack.BusyboxImageName, ImagePullPolicy: corev1.PullNever, Command: []string{"/bin/sh", "-c", ":"},
	}}}
	on(host)(&pod)
	cronJob := &batchv1.CronJob{
		ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: "backup"},
		Spec: batchv1.CronJobSpec{Schedule: "* * * * *", JobTemplate: batchv1.JobTemplateSpec{
			Spec: batchv1.JobSpec{Template: corev1.PodTemplateSpec{Spec: pod}},
		}},
	}
	s.Expect(s.home.Client.Create(s.t.Context(), cronJob)).To(Succeed())
	status := func(g Gomega) batchv1.CronJobStatus {
		g.Expect(s.home.Client.Get(s.t.Context(), client.ObjectKeyFromObject(cronJob), cronJob)).To(Succeed())
		return cronJob.Status
	}
	s.Eventually(status).Should(HaveField("LastScheduleTime", Not(BeNil())))
	s.home.Workstation.Run(fmt.Sprintf(`kubectl patch cronjob/%s --type=merge --patch='{"spec":{"suspend":true}}'`, cronJob.Name))
	s.Eventually(status).Should(HaveField("LastSuccessfulTime", Not(BeNil())))
}
