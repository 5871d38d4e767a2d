apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: powerhost-system
namePrefix: powerhost-
labels:
- includeSelectors: true
  pairs:
    cluster.x-k8s.io/provider: infrastructure-powerhost
resources:
- namespace.yaml
- ../crd
- ../rbac
- ../manager
