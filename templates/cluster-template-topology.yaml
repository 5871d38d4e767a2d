# The cluster of cluster-template-kubeadm.yaml, from the ClusterClass in
# clusterclass-powerhost.yaml. Cluster API needs its feature gate ClusterTopology.
#
# The annotations keep Argo CD and Flux from pruning: deleting a pool switches it off.
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata:
  name: "${CLUSTER_NAME}"
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    kustomize.toolkit.fluxcd.io/prune: disabled
spec:
  clusterNetwork:
    pods:
      cidrBlocks: ["${POD_CIDR:=10.244.0.0/16}"]
    services:
      cidrBlocks: ["${SERVICE_CIDR:=10.96.0.0/12}"]
  topology:
    classRef:
      name: powerhost
    version: "${KUBERNETES_VERSION}"
    controlPlane:
      replicas: ${CONTROL_PLANE_MACHINE_COUNT:=1}
    variables:
    # The provider does not serve this address. It must lead to the control plane's hosts.
    - name: controlPlaneEndpoint
      value:
        host: "${CONTROL_PLANE_ENDPOINT_HOST}"
        port: ${CONTROL_PLANE_ENDPOINT_PORT:=6443}
    - name: controlPlaneMaxSurge
      value: ${CONTROL_PLANE_MAX_SURGE:=1}
    - name: controlPlaneHostSelector
      value:
        matchLabels:
          pool: "${CONTROL_PLANE_POOL_NAME:=control-plane}"
    # A further pool overrides this in its own variables.
    - name: workerHostSelector
      value:
        matchLabels:
          pool: "${POOL_NAME:=workers}"
    workers:
      machineDeployments:
      # No replicas: Cluster API would undo whatever else scales the pool.
      - class: worker
        name: "${POOL_NAME:=workers}"
---
apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
kind: PowerPool
metadata:
  name: "${CLUSTER_NAME}-${POOL_NAME:=workers}"
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    kustomize.toolkit.fluxcd.io/prune: disabled
spec:
  targetRef:
    kind: MachineDeployment
    name: "${CLUSTER_NAME}-${POOL_NAME:=workers}"
  scaling: "${POOL_SCALING:=Manual}"
  prejoin: "${POOL_PREJOIN:=Disabled}"
