apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- kubeadm-bootstrap.yaml
- manager.yaml
- role.yaml
- workload.yaml
transformers:
# clusterctl delete leaves behind any ClusterRole or binding whose name does not start
# with the provider's namespace. With the prefix of config/default, these do.
- |-
  apiVersion: builtin
  kind: PrefixTransformer
  metadata:
    name: cluster-scoped
  prefix: system-
  fieldSpecs:
  - {kind: ClusterRole, path: metadata/name}
  - {kind: ClusterRoleBinding, path: metadata/name}
