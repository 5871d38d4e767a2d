# A Talos host: a magic packet wakes it, and talosctl shuts it down. This is what
# kubectl powerhost adopt prints for one. The job needs a talosconfig whose endpoints
# pods can reach, with the least role that may shut a host down:
#
#   talosctl --nodes CONTROL_PLANE config new powerhost.talosconfig --roles os:operator &&
#     kubectl -n power create secret generic talosconfig --from-file=talosconfig=powerhost.talosconfig --dry-run=client -o yaml |
#     kubectl apply -f - && rm powerhost.talosconfig
#
# Its certificate lasts a year, unless you pass --crt-ttl. The same command renews it,
# and kubectl powerhost doctor warns 30 days before it ends.
#
# The job does not arm the card. From Talos 1.12, this in the machine configuration does:
#
#   apiVersion: v1alpha1
#   kind: EthernetConfig
#   name: enp1s0
#   wakeOnLan: [magic]
apiVersion: v1
kind: PodTemplate
metadata:
  name: talos-shutdown
template:
  spec:
    automountServiceAccountToken: false
    # The pod never runs on its own host, so the last worker's has only the control plane.
    tolerations:
    - {key: node-role.kubernetes.io/control-plane, operator: Exists, effect: NoSchedule}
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
