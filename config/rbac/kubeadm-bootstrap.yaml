# The kubeadm bootstrap provider reads a worker's control plane object, and its
# own role names only KubeadmControlPlane.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kubeadm-bootstrap
rules:
- apiGroups: [controlplane.cluster.x-k8s.io]
  resources: [adoptedcontrolplanes]
  verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: kubeadm-bootstrap
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: kubeadm-bootstrap
subjects:
# As a User, since clusterctl would move a ServiceAccount into our namespace.
- apiGroup: rbac.authorization.k8s.io
  kind: User
  name: system:serviceaccount:capi-kubeadm-bootstrap-system:capi-kubeadm-bootstrap-manager
