---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.21.0
  labels:
    cluster.x-k8s.io/v1beta2: v1alpha1
  name: powerlimits.infrastructure.cluster.x-k8s.io
spec:
  group: infrastructure.cluster.x-k8s.io
  names:
    categories:
    - cluster-api
    kind: PowerLimit
    listKind: PowerLimitList
    plural: powerlimits
    shortNames:
    - pl
    singular: powerlimit
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.clusterName
      name: Cluster
      type: string
    - jsonPath: .spec.maxAwakeHosts
      name: Max-Hosts
      type: integer
    - jsonPath: .spec.maxWatts
      name: Max-Watts
      type: string
    - jsonPath: .spec.sleep
      name: Sleep
      type: string
    - jsonPath: .status.conditions[?(@.type=="Active")].status
      name: Active
      type: string
    - jsonPath: .status.conditions[?(@.type=="Met")].status
      name: Met
      type: string
    - jsonPath: .status.awakeHosts
      name: Awake
      type: integer
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.watts
      name: Watts
      priority: 1
      type: string
    - jsonPath: .status.conditions[?(@.type=="Active")].message
      name: Message
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          PowerLimit pushes a cluster's hosts down, or holds them up. Any number can hold
          at once. The lowest ceiling counts, and comes before any freeze.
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
            description: spec is the limit, and when it holds.
            properties:
              clusterName:
                description: clusterName is the Cluster whose hosts are limited. It
                  cannot be changed.
                maxLength: 63
                minLength: 1
                pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                type: string
                x-kubernetes-validations:
                - message: cannot be changed; create another PowerLimit
                  rule: self == oldSelf
              drainTimeoutSeconds:
                description: |-
                  drainTimeoutSeconds is how long a host that is shed waits for its pods, its logins and
                  its inhibitor locks. It is then shut down with them. The default is to wait for ever.
                format: int32
                minimum: 1
                type: integer
              hostSelector:
                description: hostSelector selects hosts by their labels. The default
                  is all of the cluster's.
                properties:
                  matchExpressions:
                    description: matchExpressions is a list of label selector requirements.
                      The requirements are ANDed.
                    items:
                      description: |-
                        A label selector requirement is a selector that contains values, a key, and an operator that
                        relates the key and values.
                      properties:
                        key:
                          description: key is the label key that the selector applies
                            to.
                          type: string
                        operator:
                          description: |-
                            operator represents a key's relationship to a set of values.
                            Valid operators are In, NotIn, Exists and DoesNotExist.
                          type: string
                        values:
                          description: |-
                            values is an array of string values. If the operator is In or NotIn,
                            the values array must be non-empty. If the operator is Exists or DoesNotExist,
                            the values array must be empty. This array is replaced during a strategic
                            merge patch.
                          items:
                            type: string
                          type: array
                          x-kubernetes-list-type: atomic
                      required:
                      - key
                      - operator
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                  matchLabels:
                    additionalProperties:
                      type: string
                    description: |-
                      matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                      map is equivalent to an element of matchExpressions, whose key field is "key", the
                      operator is "In", and the values array contains only "value". The requirements are ANDed.
                    type: object
                type: object
                x-kubernetes-map-type: atomic
              maxAwakeHosts:
                description: maxAwakeHosts is the most hosts that may have power.
                format: int32
                minimum: 0
                type: integer
              maxWatts:
                anyOf:
                - type: integer
                - type: string
                description: |-
                  maxWatts is the most that the hosts with power may draw together. Each counts at its
                  watts.peak, or else at the highest draw that was measured, or else at its watts.idle.
                pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                x-kubernetes-int-or-string: true
                x-kubernetes-validations:
                - message: must be watts, from 0 to 1G
                  rule: quantity(string(self)).compareTo(quantity('0')) >= 0 && quantity(string(self)).compareTo(quantity('1G'))
                    <= 0
              sleep:
                description: 'sleep is Forbidden for a freeze: hosts wake and serve,
                  and none is cordoned, drained or shut down.'
                enum:
                - Forbidden
                type: string
              when:
                description: 'when says when the limit holds: while all that it lists
                  is so. The default is always.'
                properties:
                  prometheus:
                    description: prometheus is a query that must not give 0.
                    properties:
                      address:
                        description: address is the URL of Prometheus, without /api/v1.
                          The manager must be able to reach it.
                        maxLength: 2048
                        type: string
                        x-kubernetes-validations:
                        - message: must be an http:// or https:// URL without a query
                            or user:password@; put those in the Secret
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
                      query:
                        description: 'query is the PromQL expression. An empty result
                          counts as a lost signal, so compare with bool: price > bool
                          0.3.'
                        maxLength: 4096
                        minLength: 1
                        type: string
                      tls:
                        description: tls says how the server's certificate is checked.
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
                        - message: 'takes only one of caBundle, fingerprint and verification:
                            InsecureSkip'
                          rule: '(has(self.caBundle) ? 1 : 0) + (has(self.fingerprint)
                            ? 1 : 0) + (has(self.verification) && self.verification
                            == ''InsecureSkip'' ? 1 : 0) <= 1'
                    required:
                    - address
                    - query
                    type: object
                    x-kubernetes-validations:
                    - fieldPath: .tls
                      message: is only for an https:// address
                      reason: FieldValueForbidden
                      rule: '!has(self.tls) || self.address.matches(''^(?i)https:'')'
                  releaseAfterSeconds:
                    description: |-
                      releaseAfterSeconds is how long the UPS must be back on mains, or the query at 0, before the limit
                      ends. It doubles, up to eightfold, each time that the signal returns within an hour. The default is 300.
                    format: int32
                    maximum: 86400
                    minimum: 0
                    type: integer
                  until:
                    description: until is when the limit ends for good, such as 2030-01-31T18:00:00Z.
                    format: date-time
                    type: string
                  ups:
                    description: ups must be on battery. Under a ceiling no host is
                      woken meanwhile, however few are awake.
                    properties:
                      address:
                        description: 'address is the server''s: a host, host:port
                          or [IPv6 address]:port. The default port is 3493.'
                        maxLength: 260
                        type: string
                        x-kubernetes-validations:
                        - message: must be a host, host:port or [IPv6 address]:port,
                            without a scheme or the name of the UPS
                          rule: isIP(self) || (self.matches('^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9.])?|\\[[0-9A-Fa-f:.]+\\])(:([1-9][0-9]{0,3}|[1-5][0-9]{4}|6[0-4][0-9]{3}|65[0-4][0-9]{2}|655[0-2][0-9]|6553[0-5]))?$')
                            && (!self.matches('^[0-9.]+(:|$)') || isIP(self.split(':')[0])))
                      credentialsRef:
                        description: |-
                          credentialsRef names a Secret with the keys "username" and "password", for a
                          server that wants them. They are sent unencrypted.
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
                      name:
                        description: name is that of the UPS on the server, as upsc
                          -l lists it.
                        maxLength: 128
                        pattern: ^[-A-Za-z0-9_.]+$
                        type: string
                    required:
                    - address
                    - name
                    type: object
                  windows:
                    description: windows are times, of which one must be open.
                    items:
                      description: Window is a time that comes again and again.
                      properties:
                        end:
                          description: end is the cron line at which the window closes.
                          maxLength: 256
                          type: string
                          x-kubernetes-validations:
                          - message: 'must be a cron line of five fields: minute,
                              hour, day of the month, month and day of the week, such
                              as 0 8 * * 1-5'
                            rule: self.matches('^ *([^ ]+ +){4}[^ ]+ *$')
                          - message: the first field must be minutes, from 0 to 59
                            rule: self.matches('^(?i) *([^ ]+ +){0}(([*?]|([0-5]?[0-9])(-([0-5]?[0-9]))?)(/[1-9][0-9]?)?(,|(
                              .*)?$))+$') || !self.matches('^ *([^ ]+ +){4}[^ ]+ *$')
                          - message: the second field must be hours, from 0 to 23
                            rule: self.matches('^(?i) *([^ ]+ +){1}(([*?]|([01]?[0-9]|2[0-3])(-([01]?[0-9]|2[0-3]))?)(/[1-9][0-9]?)?(,|(
                              .*)?$))+$') || !self.matches('^ *([^ ]+ +){4}[^ ]+ *$')
                          - message: the third field must be days of the month, from
                              1 to 31
                            rule: self.matches('^(?i) *([^ ]+ +){2}(([*?]|(0?[1-9]|[12][0-9]|3[01])(-(0?[1-9]|[12][0-9]|3[01]))?)(/[1-9][0-9]?)?(,|(
                              .*)?$))+$') || !self.matches('^ *([^ ]+ +){4}[^ ]+ *$')
                          - message: the fourth field must be months, from 1 to 12
                              or JAN to DEC
                            rule: self.matches('^(?i) *([^ ]+ +){3}(([*?]|(0?[1-9]|1[0-2]|jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(-(0?[1-9]|1[0-2]|jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec))?)(/[1-9][0-9]?)?(,|(
                              .*)?$))+$') || !self.matches('^ *([^ ]+ +){4}[^ ]+ *$')
                          - message: the fifth field must be days of the week, from
                              0 to 7 (both Sunday) or SUN to SAT
                            rule: self.matches('^(?i) *([^ ]+ +){4}(([*?]|([0-7]|sun|mon|tue|wed|thu|fri|sat)(-([0-7]|sun|mon|tue|wed|thu|fri|sat))?)(/[1-9][0-9]?)?(,|(
                              .*)?$))+$') || !self.matches('^ *([^ ]+ +){4}[^ ]+ *$')
                        start:
                          description: start is the cron line at which the window
                            opens.
                          maxLength: 256
                          type: string
                          x-kubernetes-validations:
                          - message: 'must be a cron line of five fields: minute,
                              hour, day of the month, month and day of the week, such
                              as 0 8 * * 1-5'
                            rule: self.matches('^ *([^ ]+ +){4}[^ ]+ *$')
                          - message: the first field must be minutes, from 0 to 59
                            rule: self.matches('^(?i) *([^ ]+ +){0}(([*?]|([0-5]?[0-9])(-([0-5]?[0-9]))?)(/[1-9][0-9]?)?(,|(
                              .*)?$))+$') || !self.matches('^ *([^ ]+ +){4}[^ ]+ *$')
                          - message: the second field must be hours, from 0 to 23
                            rule: self.matches('^(?i) *([^ ]+ +){1}(([*?]|([01]?[0-9]|2[0-3])(-([01]?[0-9]|2[0-3]))?)(/[1-9][0-9]?)?(,|(
                              .*)?$))+$') || !self.matches('^ *([^ ]+ +){4}[^ ]+ *$')
                          - message: the third field must be days of the month, from
                              1 to 31
                            rule: self.matches('^(?i) *([^ ]+ +){2}(([*?]|(0?[1-9]|[12][0-9]|3[01])(-(0?[1-9]|[12][0-9]|3[01]))?)(/[1-9][0-9]?)?(,|(
                              .*)?$))+$') || !self.matches('^ *([^ ]+ +){4}[^ ]+ *$')
                          - message: the fourth field must be months, from 1 to 12
                              or JAN to DEC
                            rule: self.matches('^(?i) *([^ ]+ +){3}(([*?]|(0?[1-9]|1[0-2]|jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(-(0?[1-9]|1[0-2]|jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec))?)(/[1-9][0-9]?)?(,|(
                              .*)?$))+$') || !self.matches('^ *([^ ]+ +){4}[^ ]+ *$')
                          - message: the fifth field must be days of the week, from
                              0 to 7 (both Sunday) or SUN to SAT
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
                            rule: self.matches('^[A-Za-z][-+/_A-Za-z0-9]*$') && self
                              != 'Local' && timestamp('2000-01-01T00:00:00Z').getHours(self)
                              >= 0
                      required:
                      - end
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
                type: object
                x-kubernetes-validations:
                - fieldPath: .releaseAfterSeconds
                  message: is only for ups or prometheus
                  reason: FieldValueForbidden
                  rule: '!has(self.releaseAfterSeconds) || has(self.ups) || has(self.prometheus)'
            required:
            - clusterName
            type: object
            x-kubernetes-validations:
            - message: has no effect; give maxAwakeHosts, maxWatts or sleep
              rule: has(self.maxAwakeHosts) || has(self.maxWatts) || has(self.sleep)
            - fieldPath: .sleep
              message: a freeze cannot have maxAwakeHosts or maxWatts; make two PowerLimits
              reason: FieldValueForbidden
              rule: '!has(self.sleep) || !(has(self.maxAwakeHosts) || has(self.maxWatts))'
            - fieldPath: .drainTimeoutSeconds
              message: is only for maxAwakeHosts or maxWatts
              reason: FieldValueForbidden
              rule: '!has(self.drainTimeoutSeconds) || has(self.maxAwakeHosts) ||
                has(self.maxWatts)'
          status:
            description: status is what was last observed.
            properties:
              awakeHosts:
                description: awakeHosts counts those of them that have power, or may
                  have.
                format: int32
                type: integer
              conditions:
                description: conditions are Active, Ready and Paused, and Met while
                  a ceiling holds.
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
                description: hosts counts those that the limit selects.
                format: int32
                type: integer
              shedHosts:
                description: 'shedHosts names the hosts that the limit has shed since
                  it last began to hold: the first 100.'
                items:
                  maxLength: 253
                  type: string
                maxItems: 100
                type: array
                x-kubernetes-list-type: set
              watts:
                anyOf:
                - type: integer
                - type: string
                description: watts is what those count for, under maxWatts.
                pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                x-kubernetes-int-or-string: true
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
