//go:build e2e && linux

package e2e

import (
	"path"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/e2e/rack"
)

const localClaim = `apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: local}
spec:
  storageClassName: local-path
  accessModes: [ReadWriteOnce]
  resources: {requests: {storage: 1Mi}}
`

// localVolume is one that local-path-provisioner has made, with a file in it.
type localVolume struct {
	site *site
	host *rack.Host
	user workload
	// dir is on the host's disk.
	dir string
	// content is the name of the pod that wrote the file, which no later pod has.
	content string
}

func (s *site) makeLocalVolume(host *rack.Host) *localVolume {
	s.t.Helper()
	s.home.Workstation.With("CLAIM=" + localClaim).Run(`kubectl create -f - <<<"$CLAIM"`)
	v := &localVolume{site: s, host: host}
	v.user = s.deploy("database", 1, on(host), withShell, func(pod *corev1.PodSpec) {
		pod.Volumes = []corev1.Volume{{Name: "data", VolumeSource: corev1.VolumeSource{
			PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: "local"},
		}}}
		pod.Containers[1].VolumeMounts = []corev1.VolumeMount{{Name: "data", MountPath: "/data"}}
	})
	v.user.awaitOn([]*rack.Host{host})
	writer := v.user.onlyPod(s)
	v.content = writer.Name
	s.Expect(s.exec(writer, "printf "+v.content+" >/data/file")).Error().NotTo(HaveOccurred())

	volumes := s.persistentVolumes(s)
	s.Expect(volumes).To(HaveLen(1))
	v.dir = volumes[0].Spec.HostPath.Path
	s.Expect(v.isOnDisk()).To(BeTrue())
	return v
}

func (v *localVolume) isOnDisk() bool { return v.host.HasFile(path.Join(v.dir, "file")) }

func (v *localVolume) expectReadByANewPod() {
	s := v.site
	s.t.Helper()
	v.user.awaitOn([]*rack.Host{v.host})
	reader := v.user.onlyPod(s)
	s.Expect(reader.Name).NotTo(Equal(v.content))
	s.Expect(s.exec(reader, "cat /data/file")).To(Equal(v.content))
}

// deleteClaimOfSleepingHost returns once the provisioner has tried to clean up. Without a Node it would not try,
// and would delete the volume and leave the data.
func (v *localVolume) deleteClaimOfSleepingHost() {
	s := v.site
	s.t.Helper()
	helpers := s.listAndWatch(&corev1.PodList{}, rack.LocalPathNamespace)
	s.home.Workstation.Run("kubectl delete --timeout=3m deployment/" + v.user.name + " persistentvolumeclaim/local")
	s.Eventually(helpers).Should(Receive(HaveField("Object", HaveField("Spec.NodeName", v.host.Name))), "a helper pod")
	s.Expect(s.persistentVolumes(s)).To(ConsistOf(HaveField("Status.Phase", corev1.VolumeReleased)))
	s.Expect(v.isOnDisk()).To(BeTrue())
}

func (v *localVolume) awaitRemoved() {
	s := v.site
	s.t.Helper()
	s.Eventually(s.persistentVolumes).Should(BeEmpty())
	s.Expect(v.host.HasFile(v.dir)).To(BeFalse(), "%s is left on %s", v.dir, v.host.Name)
}

func (s *site) persistentVolumes(g Gomega) []corev1.PersistentVolume {
	list := &corev1.PersistentVolumeList{}
	g.Expect(s.home.Client.List(s.t.Context(), list)).To(Succeed())
	return list.Items
}
