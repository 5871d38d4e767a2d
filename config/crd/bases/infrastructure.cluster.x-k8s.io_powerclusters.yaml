---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.21.0
  labels:
    cluster.x-k8s.io/v1beta2: v1alpha1
  name: powerclusters.infrastructure.cluster.x-k8s.io
spec:
  group: infrastructure.cluster.x-k8s.io
  names:
    categories:
    - cluster-api
    kind: PowerCluster
    listKind: PowerClusterList
    plural: powerclusters
    shortNames:
    - pcl
    singular: powercluster
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .metadata.labels['cluster\.x-k8s\.io/cluster-name']
      name: Cluster
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          PowerCluster is the infrastructure of a Cluster whose Machines run on
          PowerHosts. It creates nothing.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: spec holds the settings of the cluster's hosts as a whole.
            properties:
              controlPlaneEndpoint:
                description: |-
                  controlPlaneEndpoint is the address of the cluster's API server. Leave it
                  out with an AdoptedControlPlane, which finds it by itself.
                minProperties: 1
                properties:
                  host:
                    description: host is the hostname on which the API server is serving.
                    maxLength: 512
                    minLength: 1
                    type: string
                  port:
                    description: port is the port on which the API server is serving.
                    format: int32
                    maximum: 65535
                    minimum: 1
                    type: integer
                type: object
                x-kubernetes-validations:
                - message: needs both host and port
                  rule: has(self.host) && has(self.port)
              minAwakeHosts:
                description: |-
                  minAwakeHosts is the fewest replicas of all the cluster's pools with scaling
                  Policy together. They are raised to it, as far as they have hosts. The default is 0.
                format: int32
                minimum: 0
                type: integer
              price:
                description: price is what kubectl powerhost report values the energy
                  saved at, that of past months too.
                properties:
                  currency:
                    description: currency is shown after each amount, such as EUR.
                    maxLength: 16
                    type: string
                  perKilowattHour:
                    anyOf:
                    - type: integer
                    - type: string
                    description: perKilowattHour is an amount of money, in quotes,
                      such as "0.30".
                    pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: must be a price, from 0 to 1G
                      rule: quantity(string(self)).compareTo(quantity('0')) >= 0 &&
                        quantity(string(self)).compareTo(quantity('1G')) <= 0
                required:
                - perKilowattHour
                type: object
              wakesPerMinute:
                description: |-
                  wakesPerMinute limits inrush current: the cluster's hosts are woken evenly
                  spaced, no more than this many a minute. The default is no limit.
                format: int32
                minimum: 1
                type: integer
            type: object
          status:
            description: status is what was last observed.
            properties:
              conditions:
                description: conditions are Ready and Paused.
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                maxItems: 32
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              failureDomains:
                description: |-
                  failureDomains are the failure domains of the cluster's hosts: the first
                  100 by name, which is all that a Cluster holds. The control plane gets those
                  with a host that its template selects.
                items:
                  description: |-
                    FailureDomain is the Schema for Cluster API failure domains.
                    It allows controllers to understand how many failure domains a cluster can optionally span across.
                  properties:
                    attributes:
                      additionalProperties:
                        type: string
                      description: attributes is a free form map of attributes an
                        infrastructure provider might use or require.
                      type: object
                    controlPlane:
                      description: controlPlane determines if this failure domain
                        is suitable for use by control plane machines.
                      type: boolean
                    name:
                      description: name is the name of the failure domain.
                      maxLength: 256
                      minLength: 1
                      type: string
                  required:
                  - name
                  type: object
                maxItems: 100
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              initialization:
                description: initialization says whether Machines may be created.
                properties:
                  provisioned:
                    description: provisioned is true once the infrastructure is ready
                      for use. It never goes back.
                    type: boolean
                type: object
              plan:
                description: plan is which hosts should be awake and why, and what
                  becomes of the pods that wait.
                properties:
                  hosts:
                    description: |-
                      hosts are the first 2000, by name, that are awake or are to wake in a pool with
                      scaling Policy, and those of any pool that are spares or were woken for something.
                    items:
                      description: PlannedHost is one host of a plan.
                      properties:
                        intent:
                          description: intent is Stay, Sleep or Wake. With action
                            Recommend it is not carried out.
                          enum:
                          - Stay
                          - Sleep
                          - Wake
                          type: string
                        message:
                          description: message says why.
                          type: string
                        name:
                          description: name is that of the PowerHost.
                          maxLength: 253
                          type: string
                      required:
                      - intent
                      - message
                      - name
                      type: object
                    maxItems: 2000
                    type: array
                    x-kubernetes-list-map-keys:
                    - name
                    x-kubernetes-list-type: map
                  idleWatts:
                    description: |-
                      idleWatts is the idle draw of the hosts that have Machines in pools with scaling
                      Policy, now and as planned. It is absent unless it is known of them all.
                    properties:
                      now:
                        anyOf:
                        - type: integer
                        - type: string
                        description: now is the draw of the hosts as they are.
                        pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                        x-kubernetes-int-or-string: true
                      planned:
                        anyOf:
                        - type: integer
                        - type: string
                        description: planned is the draw once every intent has been
                          carried out.
                        pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                        x-kubernetes-int-or-string: true
                    required:
                    - now
                    - planned
                    type: object
                  pendingPodCount:
                    description: pendingPodCount counts them all.
                    format: int32
                    type: integer
                  pendingPods:
                    description: pendingPods are the first 50 that wait for a Node,
                      those that need a person first.
                    items:
                      description: PendingPod is a pod that waits for a Node.
                      properties:
                        host:
                          description: host is the PowerHost that is coming, or that
                            could run it.
                          type: string
                        message:
                          description: message says the same in sentences.
                          type: string
                        outlook:
                          description: |-
                            outlook is Coming, Blocked (a host could run it, and the message says what
                            forbids that), NoHost or Ignored (it is left to someone else).
                          enum:
                          - Blocked
                          - NoHost
                          - Coming
                          - Ignored
                          type: string
                        pod:
                          description: pod is its namespace and name, with a slash
                            between them.
                          type: string
                      required:
                      - message
                      - outlook
                      - pod
                      type: object
                    maxItems: 50
                    type: array
                    x-kubernetes-list-type: atomic
                  problem:
                    description: problem says why the pending pods cannot be judged.
                    type: string
                type: object
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
