//go:build e2e && linux

package e2e

import (
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/e2e/rack"
)

// csiDriver is the name of the plugin in ./csi.
const csiDriver, csiVolume = "lab.csi.example.com", "lab-volume"

const csiManifests = `apiVersion: storage.k8s.io/v1
kind: CSIDriver
metadata: {name: ` + csiDriver + `}
spec: {attachRequired: false}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: data}
spec:
  accessModes: [ReadWriteMany]
  capacity: {storage: 1Mi}
  csi: {driver: ` + csiDriver + `, volumeHandle: ` + csiVolume + `}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: data, namespace: default}
spec:
  accessModes: [ReadWriteMany]
  resources: {requests: {storage: 1Mi}}
  volumeName: data
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: csi, namespace: kube-system}
spec:
  selector: {matchLabels: {app: csi}}
  template:
    metadata: {labels: {app: csi}}
    spec:
      nodeSelector: {example.com/csi: "true"}
      tolerations: [{operator: Exists}]
      containers:
      - name: plugin
        image: localhost/csi:e2e
        env: [{name: NODE_NAME, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}]
        securityContext: {privileged: true, runAsUser: 0}
        volumeMounts: [{name: kubelet, mountPath: /var/lib/kubelet, mountPropagation: Bidirectional}]
      volumes: [{name: kubelet, hostPath: {path: /var/lib/kubelet}}]
`

func (s *site) installCSIDriver() {
	s.t.Helper()
	s.home.Workstation.With("MANIFESTS=" + csiManifests).Run(`kubectl apply -f - <<<"$MANIFESTS"`)
}

// runCSIPlugin needs a host with rack.CSIImage.
func (s *site) runCSIPlugin(host *rack.Host) {
	s.t.Helper()
	s.home.Workstation.Run("kubectl label node " + host.Name + " example.com/csi=true")
}

func withCSIVolume(pod *corev1.PodSpec) {
	pod.Volumes = []corev1.Volume{{Name: "data", VolumeSource: corev1.VolumeSource{
		PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: "data"},
	}}}
	pod.Containers[0].VolumeMounts = []corev1.VolumeMount{{Name: "data", MountPath: "/data"}}
}

// expectCSIVolumeMounted looks into the host's workload, and at the CSINode, without which no volume would be attached.
func (s *site) expectCSIVolumeMounted(host *rack.Host) {
	s.t.Helper()
	s.Expect(host.SSH("cat " + workloadProcess(host) + "/root/data/id")).To(Equal(csiVolume))
	node := &storagev1.CSINode{}
	s.Expect(s.home.Client.Get(s.t.Context(), client.ObjectKey{Name: host.Name}, node)).To(Succeed())
	s.Expect(node.Spec.Drivers).To(ConsistOf(HaveField("Name", csiDriver)))
}
