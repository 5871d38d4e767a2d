# The source of workload-rbac.yaml, which is applied to a remote cluster before it is adopted.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: kube-system
namePrefix: powerhost-
resources:
- ../../config/rbac/workload.yaml
- token.yaml
