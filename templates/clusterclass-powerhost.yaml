# A class of clusters that kubeadm builds on hosts from host-join.yaml. clusterctl adds it to
# cluster-template-topology.yaml if the namespace does not have it.
apiVersion: cluster.x-k8s.io/v1beta2
kind: ClusterClass
metadata:
  name: powerhost
spec:
  infrastructure:
    templateRef:
      apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
      kind: PowerClusterTemplate
      name: powerhost
  controlPlane:
    templateRef:
      apiVersion: controlplane.cluster.x-k8s.io/v1beta2
      kind: KubeadmControlPlaneTemplate
      name: powerhost-control-plane
    machineInfrastructure:
      templateRef:
        apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
        kind: PowerMachineTemplate
        name: powerhost-control-plane
    healthCheck:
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
  workers:
    machineDeployments:
    - class: worker
      # Without the usual random suffix, so that a PowerPool can name its target.
      naming:
        template: "{{ .cluster.name }}-{{ .machineDeployment.topologyName }}"
      bootstrap:
        templateRef:
          apiVersion: bootstrap.cluster.x-k8s.io/v1beta2
          kind: KubeadmConfigTemplate
          name: powerhost-worker
      infrastructure:
        templateRef:
          apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
          kind: PowerMachineTemplate
          name: powerhost-worker
      rollout:
        strategy:
          type: RollingUpdate
          # A pool may have no spare host to surge onto.
          rollingUpdate:
            maxSurge: 0
            maxUnavailable: 1
      healthCheck:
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
          # Nodes come back from an outage one by one, and the last ones look dead meanwhile.
          maxInFlight: 1
  variables:
  - name: controlPlaneEndpoint
    required: true
    schema:
      openAPIV3Schema:
        description: The address that leads to the control plane's hosts. The provider does not serve it.
        type: object
        required: [host]
        properties:
          host: {type: string, minLength: 1, maxLength: 512}
          port: {type: integer, minimum: 1, maximum: 65535, default: 6443}
  - name: controlPlaneMaxSurge
    required: true
    schema:
      openAPIV3Schema:
        description: A rollout with 1 needs a spare host. One with 0 needs three replicas.
        type: integer
        minimum: 0
        maximum: 1
        default: 1
  - name: controlPlaneHostSelector
    required: true
    schema:
      openAPIV3Schema:
        description: Selects the PowerHosts of the control plane.
        type: object
        properties:
          matchLabels:
            type: object
            additionalProperties: {type: string}
          matchExpressions:
            type: array
            items:
              type: object
              required: [key, operator]
              properties:
                key: {type: string}
                operator: {type: string, enum: [In, NotIn, Exists, DoesNotExist]}
                values: {type: array, items: {type: string}}
  - name: workerHostSelector
    required: true
    schema:
      openAPIV3Schema:
        description: Selects the PowerHosts of a pool. Override it for each further pool.
        type: object
        properties:
          matchLabels:
            type: object
            additionalProperties: {type: string}
          matchExpressions:
            type: array
            items:
              type: object
              required: [key, operator]
              properties:
                key: {type: string}
                operator: {type: string, enum: [In, NotIn, Exists, DoesNotExist]}
                values: {type: array, items: {type: string}}
  patches:
  - name: controlPlane
    definitions:
    - selector:
        apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
        kind: PowerClusterTemplate
        matchResources:
          infrastructureCluster: true
      jsonPatches:
      - op: add
        path: /spec/template/spec/controlPlaneEndpoint
        valueFrom:
          variable: controlPlaneEndpoint
    - selector:
        apiVersion: controlplane.cluster.x-k8s.io/v1beta2
        kind: KubeadmControlPlaneTemplate
        matchResources:
          controlPlane: true
      jsonPatches:
      - op: replace
        path: /spec/template/spec/rollout/strategy/rollingUpdate/maxSurge
        valueFrom:
          variable: controlPlaneMaxSurge
    - selector:
        apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
        kind: PowerMachineTemplate
        matchResources:
          controlPlane: true
      jsonPatches:
      - op: add
        path: /spec/template/spec/hostSelector
        valueFrom:
          variable: controlPlaneHostSelector
  - name: workers
    definitions:
    - selector:
        apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
        kind: PowerMachineTemplate
        matchResources:
          machineDeploymentClass:
            names: [worker]
      jsonPatches:
      - op: add
        path: /spec/template/spec/hostSelector
        valueFrom:
          variable: workerHostSelector
---
apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
kind: PowerClusterTemplate
metadata:
  name: powerhost
spec:
  template:
    # Empty, but a patch needs it to be there.
    spec: {}
---
apiVersion: controlplane.cluster.x-k8s.io/v1beta2
kind: KubeadmControlPlaneTemplate
metadata:
  name: powerhost-control-plane
spec:
  template:
    spec:
      rollout:
        strategy:
          type: RollingUpdate
          rollingUpdate:
            maxSurge: 1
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
  name: powerhost-control-plane
spec:
  template:
    spec: {}
---
apiVersion: bootstrap.cluster.x-k8s.io/v1beta2
kind: KubeadmConfigTemplate
metadata:
  name: powerhost-worker
spec:
  template:
    spec:
      joinConfiguration:
        nodeRegistration:
          name: "{{ local_hostname }}"
---
apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
kind: PowerMachineTemplate
metadata:
  name: powerhost-worker
spec:
  template:
    spec: {}
