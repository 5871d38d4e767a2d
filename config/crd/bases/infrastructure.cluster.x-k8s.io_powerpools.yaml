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
    - jsonPath: .status.policy.decision
      name: Decision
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
              action:
                description: |-
                  action is Enforce (the default), or Recommend to report what the planner
                  calls for and change no replicas because of it.
                enum:
                - Enforce
                - Recommend
                type: string
              load:
                description: load scales the pool by what is measured. It needs scaling
                  Policy.
                properties:
                  aggregate:
                    description: |-
                      aggregate makes one value of those of the pool's Nodes: Average (the
                      default), Median, P90 or Max.
                    enum:
                    - Average
                    - Median
                    - P90
                    - Max
                    type: string
                  cooldownSeconds:
                    description: |-
                      cooldownSeconds is how long after any change of the pool's size no host is
                      put to sleep. It never delays a wake. The default is 600, or 0 if no signal
                      has a lower threshold.
                    format: int32
                    minimum: 0
                    type: integer
                  downAfterSeconds:
                    description: |-
                      downAfterSeconds is how long all signals must stay below before a host is
                      put to sleep. The default is 600.
                    format: int32
                    minimum: 0
                    type: integer
                  signals:
                    description: |-
                      signals are what is measured. The pool grows when any is above its upper
                      threshold, and shrinks when all are below their lower ones.
                    items:
                      description: Signal is one measure of load, with its thresholds.
                      properties:
                        prometheus:
                          description: prometheus reads the result of a query.
                          properties:
                            address:
                              description: address is the URL of Prometheus, without
                                /api/v1. The manager must be able to reach it.
                              maxLength: 2048
                              type: string
                              x-kubernetes-validations:
                              - message: must be an http:// or https:// URL without
                                  a query or user:password@; put those in the Secret
                                rule: self.matches('^(?i)https?://[^/?#@ ]+(/[^?#]*)?$')
                            credentialsRef:
                              description: |-
                                credentialsRef names a Secret with the key "token", which is sent as a
                                bearer token, or with "username" and "password".
                              properties:
                                name:
                                  description: name is the name of the Secret.
                                  maxLength: 253
                                  minLength: 1
                                  pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                                  type: string
                              required:
                              - name
                              type: object
                            downBelow:
                              anyOf:
                              - type: integer
                              - type: string
                              description: downBelow is the value below which a host
                                may be put to sleep.
                              pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                              x-kubernetes-int-or-string: true
                            query:
                              description: query is the PromQL expression.
                              maxLength: 4096
                              minLength: 1
                              type: string
                            tls:
                              description: tls says how the server's certificate is
                                checked.
                              properties:
                                caBundle:
                                  description: |-
                                    caBundle holds the certificates of the authorities to trust in place of
                                    the public ones, as PEM text or as that text in base64.
                                  maxLength: 65536
                                  minLength: 1
                                  type: string
                                fingerprint:
                                  description: |-
                                    fingerprint is the SHA-256 of the one certificate to trust, whatever its
                                    names and dates: 64 hexadecimal digits, with or without colons. The error
                                    for an unknown certificate shows it.
                                  maxLength: 128
                                  type: string
                                  x-kubernetes-validations:
                                  - message: 'must be a SHA-256 fingerprint: 64 hexadecimal
                                      digits, with or without colons'
                                    rule: 'self.matches(''^(?i)(sha-?256( fingerprint)?[:=]
                                      ?)?([0-9a-f]{2}[: ]?){32}$'')'
                                profile:
                                  description: |-
                                    profile is Modern (the default), or Legacy for an old device that needs
                                    TLS 1.0 or 1.1, or RSA key exchange.
                                  enum:
                                  - Modern
                                  - Legacy
                                  type: string
                                verification:
                                  description: |-
                                    verification is Required (the default), or InsecureSkip to hand the
                                    credentials to whoever answers.
                                  enum:
                                  - Required
                                  - InsecureSkip
                                  type: string
                              type: object
                              x-kubernetes-validations:
                              - message: 'takes only one of caBundle, fingerprint
                                  and verification: InsecureSkip'
                                rule: '(has(self.caBundle) ? 1 : 0) + (has(self.fingerprint)
                                  ? 1 : 0) + (has(self.verification) && self.verification
                                  == ''InsecureSkip'' ? 1 : 0) <= 1'
                            upAbove:
                              anyOf:
                              - type: integer
                              - type: string
                              description: upAbove is the value above which hosts
                                are woken.
                              pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                              x-kubernetes-int-or-string: true
                          required:
                          - address
                          - downBelow
                          - query
                          - upAbove
                          type: object
                          x-kubernetes-validations:
                          - fieldPath: .downBelow
                            message: must be less than upAbove
                            rule: quantity(string(self.downBelow)).compareTo(quantity(string(self.upAbove)))
                              < 0
                          - fieldPath: .downBelow
                            message: must be more than 0
                            rule: quantity(string(self.downBelow)).compareTo(quantity('0'))
                              > 0
                          - fieldPath: .tls
                            message: is only for an https:// address
                            reason: FieldValueForbidden
                            rule: '!has(self.tls) || self.address.matches(''^(?i)https:'')'
                        resource:
                          description: resource reads the Nodes' use of CPU or memory
                            from metrics.k8s.io.
                          properties:
                            downBelowPercent:
                              description: |-
                                downBelowPercent is the use below which a host may be put to sleep. Without it,
                                one may if the others would have stayed under upAbovePercent at the recent peak.
                              format: int32
                              maximum: 99
                              minimum: 1
                              type: integer
                            name:
                              description: name is cpu or memory.
                              enum:
                              - cpu
                              - memory
                              type: string
                            upAbovePercent:
                              description: upAbovePercent is the use above which hosts
                                are woken.
                              format: int32
                              maximum: 99
                              minimum: 1
                              type: integer
                          required:
                          - name
                          - upAbovePercent
                          type: object
                          x-kubernetes-validations:
                          - fieldPath: .downBelowPercent
                            message: must be less than upAbovePercent
                            rule: '!has(self.downBelowPercent) || self.downBelowPercent
                              < self.upAbovePercent'
                      type: object
                      x-kubernetes-validations:
                      - message: takes exactly one of resource and prometheus
                        rule: has(self.resource) != has(self.prometheus)
                    maxItems: 6
                    minItems: 1
                    type: array
                    x-kubernetes-list-type: atomic
                  upAfterSeconds:
                    description: |-
                      upAfterSeconds is how long a signal must stay above before hosts are woken.
                      The default is 60.
                    format: int32
                    minimum: 0
                    type: integer
                required:
                - signals
                type: object
              maxCyclesPerDay:
                description: |-
                  maxCyclesPerDay is how often the planner puts any one host to sleep in 24 hours.
                  It never delays a wake. It needs scaling Policy. The default is no limit.
                format: int32
                maximum: 48
                minimum: 1
                type: integer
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
                  nodeLabels tell the planner and the autoscaler of labels that the pool's Nodes will have,
                  for hosts whose Nodes have never been seen. They are not put on any Node.
                maxProperties: 64
                type: object
                x-kubernetes-validations:
                - message: every key must be a label key
                  rule: self.all(key, key.matches('^[-A-Za-z0-9_./]+$'))
              nodeTaints:
                description: |-
                  nodeTaints tell the planner and the autoscaler of taints that the pool's Nodes will have,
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
                  Autoscaler: cluster-autoscaler does, and the pool maintains its annotations. The
                  planner adds only the hosts for pods that are tied to one by name or by a local volume.
                  AllHosts: they follow the matching hosts.
                  Policy: the planner does, by the pods and by any load or schedules.
                  In every case a new pool raises them once to the hosts that are awake.
                enum:
                - Manual
                - Autoscaler
                - AllHosts
                - Policy
                type: string
              schedules:
                description: |-
                  schedules raise the fewest replicas at certain times; the highest open window
                  counts. With scaling Autoscaler, scaling down is left to the autoscaler.
                items:
                  description: Schedule is a window of time, and the fewest replicas
                    inside it.
                  properties:
                    end:
                      description: end is the cron line at which the window closes.
                      maxLength: 256
                      type: string
                      x-kubernetes-validations:
                      - message: 'must be a cron line of five fields: minute, hour,
                          day of the month, month and day of the week, such as 0 8
                          * * 1-5'
                        rule: self.matches('^ *([^ ]+ +){4}[^ ]+ *$')
                      - message: the first field must be minutes, from 0 to 59
                        rule: self.matches('^(?i) *([^ ]+ +){0}(([*?]|([0-5]?[0-9])(-([0-5]?[0-9]))?)(/[1-9][0-9]?)?(,|(
                          .*)?$))+$') || !self.matches('^ *([^ ]+ +){4}[^ ]+ *$')
                      - message: the second field must be hours, from 0 to 23
                        rule: self.matches('^(?i) *([^ ]+ +){1}(([*?]|([01]?[0-9]|2[0-3])(-([01]?[0-9]|2[0-3]))?)(/[1-9][0-9]?)?(,|(
                          .*)?$))+$') || !self.matches('^ *([^ ]+ +){4}[^ ]+ *$')
                      - message: the third field must be days of the month, from 1
                          to 31
                        rule: self.matches('^(?i) *([^ ]+ +){2}(([*?]|(0?[1-9]|[12][0-9]|3[01])(-(0?[1-9]|[12][0-9]|3[01]))?)(/[1-9][0-9]?)?(,|(
                          .*)?$))+$') || !self.matches('^ *([^ ]+ +){4}[^ ]+ *$')
                      - message: the fourth field must be months, from 1 to 12 or
                          JAN to DEC
                        rule: self.matches('^(?i) *([^ ]+ +){3}(([*?]|(0?[1-9]|1[0-2]|jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(-(0?[1-9]|1[0-2]|jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec))?)(/[1-9][0-9]?)?(,|(
                          .*)?$))+$') || !self.matches('^ *([^ ]+ +){4}[^ ]+ *$')
                      - message: the fifth field must be days of the week, from 0
                          to 7 (both Sunday) or SUN to SAT
                        rule: self.matches('^(?i) *([^ ]+ +){4}(([*?]|([0-7]|sun|mon|tue|wed|thu|fri|sat)(-([0-7]|sun|mon|tue|wed|thu|fri|sat))?)(/[1-9][0-9]?)?(,|(
                          .*)?$))+$') || !self.matches('^ *([^ ]+ +){4}[^ ]+ *$')
                    replicas:
                      description: replicas is the fewest replicas while the window
                        is open.
                      format: int32
                      minimum: 1
                      type: integer
                    start:
                      description: |-
                        start is the cron line at which the window opens. Hosts are woken early
                        enough to be Ready by then.
                      maxLength: 256
                      type: string
                      x-kubernetes-validations:
                      - message: 'must be a cron line of five fields: minute, hour,
                          day of the month, month and day of the week, such as 0 8
                          * * 1-5'
                        rule: self.matches('^ *([^ ]+ +){4}[^ ]+ *$')
                      - message: the first field must be minutes, from 0 to 59
                        rule: self.matches('^(?i) *([^ ]+ +){0}(([*?]|([0-5]?[0-9])(-([0-5]?[0-9]))?)(/[1-9][0-9]?)?(,|(
                          .*)?$))+$') || !self.matches('^ *([^ ]+ +){4}[^ ]+ *$')
                      - message: the second field must be hours, from 0 to 23
                        rule: self.matches('^(?i) *([^ ]+ +){1}(([*?]|([01]?[0-9]|2[0-3])(-([01]?[0-9]|2[0-3]))?)(/[1-9][0-9]?)?(,|(
                          .*)?$))+$') || !self.matches('^ *([^ ]+ +){4}[^ ]+ *$')
                      - message: the third field must be days of the month, from 1
                          to 31
                        rule: self.matches('^(?i) *([^ ]+ +){2}(([*?]|(0?[1-9]|[12][0-9]|3[01])(-(0?[1-9]|[12][0-9]|3[01]))?)(/[1-9][0-9]?)?(,|(
                          .*)?$))+$') || !self.matches('^ *([^ ]+ +){4}[^ ]+ *$')
                      - message: the fourth field must be months, from 1 to 12 or
                          JAN to DEC
                        rule: self.matches('^(?i) *([^ ]+ +){3}(([*?]|(0?[1-9]|1[0-2]|jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(-(0?[1-9]|1[0-2]|jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec))?)(/[1-9][0-9]?)?(,|(
                          .*)?$))+$') || !self.matches('^ *([^ ]+ +){4}[^ ]+ *$')
                      - message: the fifth field must be days of the week, from 0
                          to 7 (both Sunday) or SUN to SAT
                        rule: self.matches('^(?i) *([^ ]+ +){4}(([*?]|([0-7]|sun|mon|tue|wed|thu|fri|sat)(-([0-7]|sun|mon|tue|wed|thu|fri|sat))?)(/[1-9][0-9]?)?(,|(
                          .*)?$))+$') || !self.matches('^ *([^ ]+ +){4}[^ ]+ *$')
                    timeZone:
                      description: |-
                        timeZone is the IANA name of the zone of both lines, such as Europe/Warsaw.
                        The default is UTC.
                      maxLength: 64
                      type: string
                      x-kubernetes-validations:
                      - message: must be an IANA time zone, such as Europe/Warsaw
                        rule: self.matches('^[A-Za-z][-+/_A-Za-z0-9]*$') && self !=
                          'Local' && timestamp('2000-01-01T00:00:00Z').getHours(self)
                          >= 0
                  required:
                  - end
                  - replicas
                  - start
                  type: object
                  x-kubernetes-validations:
                  - fieldPath: .end
                    message: must differ from start
                    rule: self.start != self.end
                maxItems: 32
                minItems: 1
                type: array
                x-kubernetes-list-type: atomic
              spareHosts:
                description: |-
                  spareHosts is how many hosts are kept awake without a Machine, so that the next
                  need no boot. One that is taken is replaced. The default is 0.
                format: int32
                minimum: 0
                type: integer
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
              unneededSeconds:
                description: |-
                  unneededSeconds is how long a host must be unneeded before it is put to sleep. It
                  needs scaling Policy without load. The default is 600.
                format: int32
                minimum: 0
                type: integer
            required:
            - targetRef
            type: object
            x-kubernetes-validations:
            - fieldPath: .maxReplicas
              message: must not be less than minReplicas
              rule: '!has(self.minReplicas) || !has(self.maxReplicas) || self.minReplicas
                <= self.maxReplicas'
            - fieldPath: .nodeLabels
              message: only scaling Policy and Autoscaler read it
              reason: FieldValueForbidden
              rule: '!has(self.nodeLabels) || (has(self.scaling) && self.scaling in
                [''Policy'', ''Autoscaler''])'
            - fieldPath: .nodeTaints
              message: only scaling Policy and Autoscaler read it
              reason: FieldValueForbidden
              rule: '!has(self.nodeTaints) || (has(self.scaling) && self.scaling in
                [''Policy'', ''Autoscaler''])'
            - fieldPath: .load
              message: only scaling Policy reads it
              reason: FieldValueForbidden
              rule: '!has(self.load) || (has(self.scaling) && self.scaling == ''Policy'')'
            - fieldPath: .schedules
              message: only scaling Policy and Autoscaler read it
              reason: FieldValueForbidden
              rule: '!has(self.schedules) || (has(self.scaling) && self.scaling in
                [''Policy'', ''Autoscaler''])'
            - fieldPath: .action
              message: is only for a pool with scaling Policy or schedules
              reason: FieldValueForbidden
              rule: '!has(self.action) || (has(self.scaling) && self.scaling == ''Policy'')
                || has(self.schedules)'
            - fieldPath: .unneededSeconds
              message: only scaling Policy without load reads it; load has downAfterSeconds
              reason: FieldValueForbidden
              rule: '!has(self.unneededSeconds) || (has(self.scaling) && self.scaling
                == ''Policy'' && !has(self.load))'
            - fieldPath: .maxCyclesPerDay
              message: only scaling Policy reads it
              reason: FieldValueForbidden
              rule: '!has(self.maxCyclesPerDay) || (has(self.scaling) && self.scaling
                == ''Policy'')'
            - fieldPath: .spareHosts
              message: scaling AllHosts leaves no host spare
              reason: FieldValueForbidden
              rule: '!has(self.spareHosts) || !has(self.scaling) || self.scaling !=
                ''AllHosts'''
            - fieldPath: .schedules
              message: replicas must not be more than maxReplicas
              rule: '!has(self.schedules) || !has(self.maxReplicas) || self.schedules.all(s,
                s.replicas <= self.maxReplicas)'
          status:
            description: status is what was last observed.
            properties:
              conditions:
                description: conditions are Ready and Paused, and with load MetricsAvailable
                  and WakesFromZero.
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
              policy:
                description: policy is what the planner calls for, if the pool has
                  scaling Policy or schedules.
                properties:
                  decision:
                    description: decision says what the policy does or waits for,
                      and why.
                    type: string
                  readTime:
                    description: readTime is when these readings were taken.
                    format: date-time
                    type: string
                  readings:
                    description: |-
                      readings has an entry for each signal, in their order. They are written again
                      when the decision or a level changes, or a value has moved far.
                    items:
                      description: Reading is what one signal showed.
                      properties:
                        level:
                          description: level is Below, Between, Above or Unknown.
                          enum:
                          - Below
                          - Between
                          - Above
                          - Unknown
                          type: string
                        message:
                          description: message is the reading in a sentence, or why
                            there is none.
                          type: string
                        signal:
                          description: signal is cpu, memory, or "query N" for the
                            Nth signal, counted from 1.
                          type: string
                        value:
                          anyOf:
                          - type: integer
                          - type: string
                          description: 'value is the aggregate: in percent for a resource.
                            It is absent if there is none.'
                          pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                          x-kubernetes-int-or-string: true
                      required:
                      - level
                      - message
                      - signal
                      type: object
                    maxItems: 6
                    type: array
                    x-kubernetes-list-type: atomic
                  replicas:
                    description: replicas is what the policy wants now. With action
                      Recommend it is not applied.
                    format: int32
                    type: integer
                  scheduledReplicas:
                    description: scheduledReplicas is the floor that the schedules
                      set now, or 0.
                    format: int32
                    type: integer
                type: object
              replicas:
                description: replicas is the target's spec.replicas.
                format: int32
                type: integer
              targetUID:
                description: targetUID is that of the target whose replicas those
                  are.
                maxLength: 128
                type: string
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
