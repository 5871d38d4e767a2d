# What Cluster API and this provider do in an adopted cluster. Source Local
# hands out tokens of this ServiceAccount. The kubeconfig of source Secret needs
# the same rights in its own cluster.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: workload
  namespace: system
automountServiceAccountToken: false
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: workload
rules:
# The health probe of the connection.
- nonResourceURLs: [/]
  verbs: [get]
# Cordon, hold, delete and put back Nodes.
- apiGroups: [""]
  resources: [nodes]
  verbs: [get, list, watch, create, patch, delete]
- apiGroups: [""]
  resources: [nodes/status]
  verbs: [patch]
# Tell whether a kubelet is alive.
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [get, list, watch]
# Drain, and watch the pods that are pending.
- apiGroups: [""]
  resources: [pods]
  verbs: [get, list, watch]
- apiGroups: [""]
  resources: [namespaces]
  verbs: [get, list, watch]
- apiGroups: [""]
  resources: [pods/eviction]
  verbs: [create]
- apiGroups: [apps]
  resources: [daemonsets]
  verbs: [get, list]
# Wait for volumes to detach, and find those that are tied to a Node.
- apiGroups: [""]
  resources: [persistentvolumes]
  verbs: [list]
- apiGroups: [storage.k8s.io]
  resources: [volumeattachments]
  verbs: [list]
# Tell whether Longhorn has a record of a Node, which is then kept while its host sleeps.
- apiGroups: [longhorn.io]
  resources: [nodes]
  verbs: [list]
# Learn the devices that a pool offers to ResourceClaims, and show them to the autoscaler while it sleeps.
- apiGroups: [resource.k8s.io]
  resources: [resourceslices]
  verbs: [list, create, delete]
# Plan: measure Nodes and pods, and tell where a pod could run.
- apiGroups: [metrics.k8s.io]
  resources: [nodes, pods]
  verbs: [list]
- apiGroups: [resource.k8s.io]
  resources: [resourceclaims, deviceclasses]
  verbs: [list]
- apiGroups: [storage.k8s.io]
  resources: [storageclasses]
  verbs: [list]
- apiGroups: [policy]
  resources: [poddisruptionbudgets]
  verbs: [list]
- apiGroups: [""]
  resources: [persistentvolumeclaims]
  verbs: [list]
# Keep a Node that Cluster API would delete with its Machine.
- apiGroups: [admissionregistration.k8s.io]
  resources: [validatingadmissionpolicies, validatingadmissionpolicybindings]
  resourceNames: [powerhost-keep-node]
  verbs: [create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: workload
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: workload
subjects:
- kind: ServiceAccount
  name: workload
  namespace: system
