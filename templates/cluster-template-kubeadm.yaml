# A cluster that kubeadm builds on hosts from host-join.yaml: a control plane and one pool.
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
  clusterNetwork:
    pods:
      cidrBlocks: ["${POD_CIDR:=10.244.0.0/16}"]
    services:
      cidrBlocks: ["${SERVICE_CIDR:=10.96.0.0/12}"]
  controlPlaneRef:
    apiGroup: controlplane.cluster.x-k8s.io
    kind: KubeadmControlPlane
    name: "${CLUSTER_NAME}-control-plane"
  infrastructureRef:
    apiGroup: infrastructure.cluster.x-k8s.io
    kind: PowerCluster
    name: "${CLUSTER_NAME}"
---
apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
kind: PowerCluster
metadata:
  name: "${CLUSTER_NAME}"
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    kustomize.toolkit.fluxcd.io/prune: disabled
spec:
  # The provider does not serve this address. It must lead to the control plane's hosts.
  controlPlaneEndpoint:
    host: "${CONTROL_PLANE_ENDPOINT_HOST}"
    port: ${CONTROL_PLANE_ENDPOINT_PORT:=6443}
---
apiVersion: controlplane.cluster.x-k8s.io/v1beta2
kind: KubeadmControlPlane
metadata:
  name: "${CLUSTER_NAME}-control-plane"
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    kustomize.toolkit.fluxcd.io/prune: disabled
spec:
  replicas: ${CONTROL_PLANE_MACHINE_COUNT:=1}
  version: "${KUBERNETES_VERSION}"
  rollout:
    strategy:
      type: RollingUpdate
      # 1 needs a spare host, which sleeps between rollouts. 0 needs three replicas, and
      # leaves etcd without a member to lose meanwhile.
      rollingUpdate:
        maxSurge: ${CONTROL_PLANE_MAX_SURGE:=1}
  machineTemplate:
    spec:
      infrastructureRef:
        apiGroup: infrastructure.cluster.x-k8s.io
        kind: PowerMachineTemplate
        name: "${CLUSTER_NAME}-control-plane"
  kubeadmConfigSpec:
    initConfiguration:
      nodeRegistration:
        # The PowerHost's nodeName, whatever the host calls itself.
        name: "{{ local_hostname }}"
    joinConfiguration:
      nodeRegistration:
        name: "{{ local_hostname }}"
---
apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
kind: PowerMachineTemplate
metadata:
  name: "${CLUSTER_NAME}-control-plane"
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    kustomize.toolkit.fluxcd.io/prune: disabled
spec:
  template:
    spec:
      hostSelector:
        matchLabels:
          pool: "${CONTROL_PLANE_POOL_NAME:=control-plane}"
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: MachineHealthCheck
metadata:
  name: "${CLUSTER_NAME}-control-plane"
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    kustomize.toolkit.fluxcd.io/prune: disabled
spec:
  clusterName: "${CLUSTER_NAME}"
  selector:
    matchLabels:
      cluster.x-k8s.io/control-plane: ""
  checks:
    nodeStartupTimeoutSeconds: 0
    # Only a silent kubelet counts. Ready is false until a network plugin is installed, and
    # replacing a Machine of the control plane resets its host.
    unhealthyNodeConditions:
    - type: Ready
      status: Unknown
      timeoutSeconds: ${UNHEALTHY_TIMEOUT_SECONDS:=900}
  remediation:
    # When more than half are unhealthy the fault is not one host's, and none is replaced.
    # Cluster API rounds down, so neither is the only Machine of a pool.
    triggerIf:
      unhealthyLessThanOrEqualTo: 50%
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
