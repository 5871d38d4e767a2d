# Lets the provider run one-off pods on the Nodes of an adopted cluster, as nodePod and
# wakeOnLAN.relay need. Apply it to that cluster. Whoever can create pods in this namespace
# is root on every Node, which is why it is not installed by default.
apiVersion: v1
kind: Namespace
metadata:
  name: powerhost-node-pods
  labels:
    pod-security.kubernetes.io/enforce: privileged
    pod-security.kubernetes.io/audit: privileged
    pod-security.kubernetes.io/warn: privileged
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: powerhost-node-pods
  namespace: powerhost-node-pods
rules:
- apiGroups: [""]
  resources: [pods]
  verbs: [create, list, watch, delete]
# Hand a SecureOn password to a pod.
- apiGroups: [""]
  resources: [secrets]
  verbs: [create, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: powerhost-node-pods
  namespace: powerhost-node-pods
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: powerhost-node-pods
# A cluster needs only one of these.
subjects:
# The cluster that the provider runs in. Change the namespace if it is installed in another.
- kind: ServiceAccount
  name: powerhost-workload
  namespace: powerhost-system
# A remote cluster, with workload-rbac.yaml.
- kind: ServiceAccount
  name: powerhost-workload
  namespace: kube-system
