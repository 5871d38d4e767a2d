---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.21.0
  labels:
    cluster.x-k8s.io/v1beta2: v1alpha1
  name: powerpools.infrastructure.cluster.x-k8s.io
spec:
  group: infrastructure.cluster.x-k8s.io
  names:
    categories:
    - cluster-api
    kind: PowerPool
    listKind: PowerPoolList
    plural: powerpools
    shortNames:
    - pp
    singular: powerpool
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.targetRef.name
      name: Target
      type: string
    - jsonPath: .spec.scaling
      name: Scaling
      type: string
    - jsonPath: .status.replicas
      name: Replicas
      type: integer
    - jsonPath: .status.hosts.total
      name: Hosts
      type: integer
    - jsonPath: .status.hosts.awake
      name: Awake
      type: integer
    - jsonPath: .status.hosts.asleep
      name: Asleep
      type: integer
    - jsonPath: .status.hosts.waking
      name: Waking
      type: integer
    - jsonPath: .status.hosts.draining
      name: Draining
      type: integer
    - jsonPath: .status.hosts.stopping
      name: Stopping
      type: integer
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.hosts.unknown
      name: Unknown
      priority: 1
      type: integer
    - jsonPath: .status.hosts.usable
      name: Usable
      priority: 1
      type: integer
    - jsonPath: .status.hosts.joined
      name: Joined
      priority: 1
      type: integer
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          PowerPool keeps a MachineDeployment or MachineSet in step with its hosts. A
          pool needs none to be scaled by hand, or by annotations that you write.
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
            description: spec says how the pool is scaled.
            properties:
              maxReplicas:
                description: |-
                  maxReplicas is the most replicas. The pool lowers them to it, except with
                  scaling Autoscaler, which alone knows which hosts can be spared. The default
                  is no limit.
                format: int32
                minimum: 0
                type: integer
              minReplicas:
                description: |-
                  minReplicas is the fewest replicas. The pool raises them to it, as far as it
                  has hosts. The default is 0.
                format: int32
                minimum: 0
                type: integer
              nodeLabels:
                additionalProperties:
                  description: LabelValue is the value of a label or a taint.
                  maxLength: 63
                  pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                  type: string
                description: |-
                  nodeLabels tell the autoscaler of labels that the pool's Nodes will have,
                  for hosts whose Nodes have never been seen. They are not put on any Node.
                maxProperties: 64
                type: object
                x-kubernetes-validations:
                - message: every key must be a label key
                  rule: self.all(key, key.matches('^[-A-Za-z0-9_./]+$'))
              nodeTaints:
                description: |-
                  nodeTaints tell the autoscaler of taints that the pool's Nodes will have,
                  for hosts whose Nodes have never been seen. They are not put on any Node.
                items:
                  description: Taint is a taint that a pool's Nodes have.
                  properties:
                    effect:
                      description: effect is NoSchedule, PreferNoSchedule or NoExecute.
                      enum:
                      - NoSchedule
                      - PreferNoSchedule
                      - NoExecute
                      type: string
                    key:
                      description: key is the taint's key.
                      maxLength: 317
                      pattern: ^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$
                      type: string
                    value:
                      description: value is the taint's value.
                      maxLength: 63
                      pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                      type: string
                  required:
                  - effect
                  - key
                  type: object
                maxItems: 64
                type: array
                x-kubernetes-list-map-keys:
                - key
                - effect
                x-kubernetes-list-type: map
              prejoin:
                description: |-
                  prejoin is Enabled or Disabled (the default). Enabled joins the pool's hosts
                  that are in no cluster ahead of demand, one at a time, and puts them back to
                  sleep. The target's Machines must have bootstrap data.
                enum:
                - Enabled
                - Disabled
                type: string
              scaling:
                description: |-
                  scaling says who sets the target's replicas.
                  Manual (the default): people do.
                  Autoscaler: cluster-autoscaler does, and the pool maintains its annotations.
                  AllHosts: they follow the matching hosts.
                  In every case a new pool raises them once to the hosts that are awake.
                enum:
                - Manual
                - Autoscaler
                - AllHosts
                type: string
              targetRef:
                description: |-
                  targetRef names what is scaled. The pool's hosts are those that its
                  PowerMachineTemplate selects. It cannot be changed.
                properties:
                  kind:
                    description: kind is MachineDeployment, or MachineSet for one
                      without a MachineDeployment.
                    enum:
                    - MachineDeployment
                    - MachineSet
                    type: string
                  name:
                    description: name is the name of the target.
                    maxLength: 253
                    minLength: 1
                    pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                    type: string
                required:
                - kind
                - name
                type: object
                x-kubernetes-validations:
                - message: cannot be changed; create another PowerPool
                  rule: self == oldSelf
            required:
            - targetRef
            type: object
            x-kubernetes-validations:
            - fieldPath: .maxReplicas
              message: must not be less than minReplicas
              rule: '!has(self.minReplicas) || !has(self.maxReplicas) || self.minReplicas
                <= self.maxReplicas'
            - fieldPath: .nodeLabels
              message: only scaling Autoscaler reads it
              reason: FieldValueForbidden
              rule: '!has(self.nodeLabels) || (has(self.scaling) && self.scaling ==
                ''Autoscaler'')'
            - fieldPath: .nodeTaints
              message: only scaling Autoscaler reads it
              reason: FieldValueForbidden
              rule: '!has(self.nodeTaints) || (has(self.scaling) && self.scaling ==
                ''Autoscaler'')'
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
              hosts:
                description: hosts counts the pool's hosts.
                properties:
                  asleep:
                    description: asleep is those in state Asleep.
                    format: int32
                    type: integer
                  awake:
                    description: awake is those in state Awake.
                    format: int32
                    type: integer
                  draining:
                    description: draining is those in state Draining.
                    format: int32
                    type: integer
                  joined:
                    description: joined is those that are members of the pool's cluster,
                      by their spec or by a join.
                    format: int32
                    type: integer
                  stopping:
                    description: stopping is those in state Stopping.
                    format: int32
                    type: integer
                  total:
                    description: total is the hosts that the pool selects or holds.
                    format: int32
                    type: integer
                  unknown:
                    description: unknown is those in state Unknown.
                    format: int32
                    type: integer
                  usable:
                    description: usable is those that the pool holds or could claim
                      now.
                    format: int32
                    type: integer
                  waking:
                    description: waking is those in state Waking.
                    format: int32
                    type: integer
                type: object
              replicas:
                description: replicas is the target's spec.replicas.
                format: int32
                type: integer
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
