# Lets the kubeadm bootstrap provider make join tokens in an adopted cluster. Apply it to that
# cluster. Whoever reads the cluster's kubeconfig Secret can then join a Node of any name, and
# read any Secret in kube-system whose name they know, which is why it is not installed by default.
#
# The policy comes first. Without it, the Role could mint the token of any ServiceAccount there.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: powerhost-kubeadm-join
spec:
  failurePolicy: Fail
  matchConstraints:
    namespaceSelector:
      matchLabels:
        kubernetes.io/metadata.name: kube-system
    resourceRules:
    - apiGroups: [""]
      apiVersions: [v1]
      resources: [secrets]
      operations: [CREATE, UPDATE]
  matchConditions:
  # It must match every subject of the RoleBinding below.
  - name: powerhost-workload
    expression: request.userInfo.username.startsWith('system:serviceaccount:') && request.userInfo.username.endsWith(':powerhost-workload')
  validations:
  - expression: object.type == 'bootstrap.kubernetes.io/token' && object.metadata.name.startsWith('bootstrap-token-')
    message: powerhost-workload may write only bootstrap tokens
  # The group is system:bootstrappers:kubeadm:default-node-token, in base64.
  - expression: >-
      has(object.data) && 'expiration' in object.data && size(object.data['expiration']) > 0 &&
      'auth-extra-groups' in object.data &&
      string(object.data['auth-extra-groups']) == 'c3lzdGVtOmJvb3RzdHJhcHBlcnM6a3ViZWFkbTpkZWZhdWx0LW5vZGUtdG9rZW4='
    message: a token must expire, and be for kubeadm's group of new Nodes alone
  - expression: >-
      request.operation == 'CREATE' || (has(oldObject.data) && size(object.data) == size(oldObject.data) &&
      object.data.all(key, key in oldObject.data && (key == 'expiration' || object.data[key] == oldObject.data[key])))
    message: only the expiration of a token may change
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: powerhost-kubeadm-join
spec:
  policyName: powerhost-kubeadm-join
  validationActions: [Deny]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: powerhost-kubeadm-join
  namespace: kube-system
rules:
# It reads and extends a token until the Machine has a Node. A token's name is random, and
# no policy can limit a read.
- apiGroups: [""]
  resources: [secrets]
  verbs: [create, get, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: powerhost-kubeadm-join
  namespace: kube-system
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: powerhost-kubeadm-join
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
