# A Talos host: a magic packet wakes it, and talosctl shuts it down. First make a
# talosconfig with the least role that may do so:
#
#   talosctl --nodes CONTROL_PLANE config new talosconfig --roles os:operator
#   kubectl create secret generic talosconfig --from-file=talosconfig
apiVersion: v1
kind: PodTemplate
metadata:
  name: talos-shutdown
template:
  spec:
    automountServiceAccountToken: false
    securityContext:
      runAsNonRoot: true
      runAsUser: 65532
      seccompProfile: {type: RuntimeDefault}
    containers:
    - name: talosctl
      # Use your cluster's version of Talos. The image has talosctl as its entry point, and no shell.
      image: ghcr.io/siderolabs/talosctl:v1.13.9
      args:
      - shutdown
      - --talosconfig=/etc/talos/talosconfig
      - --nodes=$(POWERHOST_ADDRESS)
      # This skips only Talos's own cordon and drain: the Node is drained already.
      - --force
      # The provider confirms the shutdown.
      - --wait=false
      securityContext:
        allowPrivilegeEscalation: false
        capabilities: {drop: [ALL]}
      volumeMounts:
      - {name: talosconfig, mountPath: /etc/talos, readOnly: true}
    volumes:
    - name: talosconfig
      secret: {secretName: talosconfig}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
kind: PowerHost
metadata:
  name: talos-1
  labels:
    pool: workers
spec:
  clusterName: home
  address: 192.0.2.11
  power:
    wakeOnLAN:
      macAddress: "00:11:22:aa:bb:cc"
    job:
      podTemplateRef: {name: talos-shutdown}
      actions: [Sleep]
