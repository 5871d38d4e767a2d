# Adopts the kubeadm cluster that the provider runs in, with one pool whose hosts kubeadm
# joins. The namespace needs the label powerhost.cluster.x-k8s.io/adopt-local-cluster=true,
# and the cluster needs kubeadm-join-rbac.yaml.
#
# The Cluster comes first because kubectl delete goes in file order: once the Cluster is
# being deleted, the removal of its Machines switches nothing off.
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
  controlPlaneRef:
    apiGroup: controlplane.cluster.x-k8s.io
    kind: AdoptedControlPlane
    name: "${CLUSTER_NAME}"
  infrastructureRef:
    apiGroup: infrastructure.cluster.x-k8s.io
    kind: PowerCluster
    name: "${CLUSTER_NAME}"
---
apiVersion: controlplane.cluster.x-k8s.io/v1alpha1
kind: AdoptedControlPlane
metadata:
  name: "${CLUSTER_NAME}"
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    kustomize.toolkit.fluxcd.io/prune: disabled
spec:
  source: Local
---
apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
kind: PowerCluster
metadata:
  name: "${CLUSTER_NAME}"
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    kustomize.toolkit.fluxcd.io/prune: disabled
spec: {}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
kind: PowerMachineTemplate
metadata:
  name: "${CLUSTER_NAME}-${POOL_NAME:=workers}"
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    kustomize.toolkit.fluxcd.io/prune: disabled
spec:
  template:
    spec:
      hostSelector:
        matchLabels:
          pool: "${POOL_NAME:=workers}"
---
apiVersion: bootstrap.cluster.x-k8s.io/v1beta2
kind: KubeadmConfigTemplate
metadata:
  name: "${CLUSTER_NAME}-${POOL_NAME:=workers}"
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    kustomize.toolkit.fluxcd.io/prune: disabled
spec:
  template:
    spec:
      joinConfiguration:
        nodeRegistration:
          # The PowerHost's nodeName, whatever the host calls itself.
          name: "{{ local_hostname }}"
        discovery:
          bootstrapToken:
            # The Cluster's own endpoint is a Service address, which only members can reach.
            apiServerEndpoint: "${API_SERVER_ENDPOINT}"
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: MachineDeployment
metadata:
  name: "${CLUSTER_NAME}-${POOL_NAME:=workers}"
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    kustomize.toolkit.fluxcd.io/prune: disabled
spec:
  # No replicas, so that applying this again switches nothing.
  clusterName: "${CLUSTER_NAME}"
  rollout:
    strategy:
      type: RollingUpdate
      # A pool may have no spare host to surge onto.
      rollingUpdate:
        maxSurge: 0
        maxUnavailable: 1
  remediation:
    # Nodes come back from an outage one by one, and the last ones look dead meanwhile.
    maxInFlight: 1
  selector:
    matchLabels:
      cluster.x-k8s.io/cluster-name: "${CLUSTER_NAME}"
      cluster.x-k8s.io/deployment-name: "${CLUSTER_NAME}-${POOL_NAME:=workers}"
  template:
    metadata:
      labels:
        cluster.x-k8s.io/cluster-name: "${CLUSTER_NAME}"
        cluster.x-k8s.io/deployment-name: "${CLUSTER_NAME}-${POOL_NAME:=workers}"
    spec:
      clusterName: "${CLUSTER_NAME}"
      # Nothing is installed: give the version of the hosts' kubeadm and kubelet. Changing
      # it, or the bootstrap configuration, has each host reset and joined again.
      version: "${KUBERNETES_VERSION}"
      bootstrap:
        configRef:
          apiGroup: bootstrap.cluster.x-k8s.io
          kind: KubeadmConfigTemplate
          name: "${CLUSTER_NAME}-${POOL_NAME:=workers}"
      infrastructureRef:
        apiGroup: infrastructure.cluster.x-k8s.io
        kind: PowerMachineTemplate
        name: "${CLUSTER_NAME}-${POOL_NAME:=workers}"
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: MachineHealthCheck
metadata:
  name: "${CLUSTER_NAME}-${POOL_NAME:=workers}"
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    kustomize.toolkit.fluxcd.io/prune: disabled
spec:
  clusterName: "${CLUSTER_NAME}"
  selector:
    matchLabels:
      cluster.x-k8s.io/deployment-name: "${CLUSTER_NAME}-${POOL_NAME:=workers}"
  checks:
    # The provider moves a Machine on from a host that does not wake, and a Machine that
    # waits for a free host is not unhealthy.
    nodeStartupTimeoutSeconds: 0
    # A server can spend ten minutes of a reboot in its firmware.
    unhealthyNodeConditions:
    - type: Ready
      status: Unknown
      timeoutSeconds: ${UNHEALTHY_TIMEOUT_SECONDS:=900}
    - type: Ready
      status: "False"
      timeoutSeconds: ${UNHEALTHY_TIMEOUT_SECONDS:=900}
  remediation:
    # When more than half are unhealthy the fault is not one host's, and none is replaced.
    # Cluster API rounds down, so neither is the only Machine of a pool.
    triggerIf:
      unhealthyLessThanOrEqualTo: 50%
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
