---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.21.0
  labels:
    cluster.x-k8s.io/v1beta2: v1alpha1
    clusterctl.cluster.x-k8s.io/move-hierarchy: ""
  name: powerhosts.infrastructure.cluster.x-k8s.io
spec:
  group: infrastructure.cluster.x-k8s.io
  names:
    categories:
    - cluster-api
    kind: PowerHost
    listKind: PowerHostList
    plural: powerhosts
    shortNames:
    - ph
    singular: powerhost
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.clusterName
      name: Cluster
      type: string
    - jsonPath: .status.mode
      name: Mode
      type: string
    - jsonPath: .status.state
      name: State
      type: string
    - jsonPath: .status.stateSince
      name: Since
      type: date
    - jsonPath: .status.machineName
      name: Machine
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
    - jsonPath: .spec.address
      name: Address
      priority: 1
      type: string
    - jsonPath: .status.kubelet.version
      name: Kubelet
      priority: 1
      type: string
    - jsonPath: .status.power.watts
      name: Watts
      priority: 1
      type: string
    - jsonPath: .status.conditions[?(@.type=="Claimable")].status
      name: Claimable
      priority: 1
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          PowerHost is one physical machine that is already installed. A Machine that
          claims it wakes it, and deleting that Machine drains it and puts it to sleep.
          Creating or deleting a PowerHost switches nothing off.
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
            description: spec describes the machine and how to switch it. The provider
              never writes it.
            properties:
              address:
                description: |-
                  address is the IP address or DNS name of the host's operating system,
                  without a port. The provider logs in there, and connects to it to tell
                  whether the host has power.
                maxLength: 253
                minLength: 1
                type: string
                x-kubernetes-validations:
                - message: must be an IP address or a DNS name, without a port or
                    prefix length
                  rule: isIP(self) || (self.matches('^[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9.])?$')
                    && !self.matches('^[0-9.]+$'))
              allocatable:
                additionalProperties:
                  anyOf:
                  - type: integer
                  - type: string
                  pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                  x-kubernetes-int-or-string: true
                description: |-
                  allocatable is what the host offers to pods, for the autoscaler to plan
                  with. It is needed only for a host whose Node has never been seen: what the
                  Node reports takes its place.
                type: object
                x-kubernetes-validations:
                - message: needs cpu and memory, without which the autoscaler cannot
                    plan
                  rule: '''cpu'' in self && ''memory'' in self'
              clusterName:
                description: |-
                  clusterName is the Cluster, in this namespace, that the host is already a
                  member of. Such a host is never reset. It cannot be changed.
                maxLength: 63
                minLength: 1
                pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                type: string
              failureDomain:
                description: |-
                  failureDomain is the rack, room or circuit that the host is in. A Machine
                  that names a failure domain claims only hosts in it.
                maxLength: 63
                minLength: 1
                pattern: ^[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$
                type: string
              join:
                description: |-
                  join, in place of clusterName, lets any Cluster of this namespace join the
                  host, by running a Machine's bootstrap data over SSH, and reset it.
                  "join: {}" is enough.
                properties:
                  resetCommand:
                    description: |-
                      resetCommand takes the host out of its cluster. It is run by sh, as root.
                      The default undoes a join by kubeadm, k3s, RKE2 or k0s.
                    maxLength: 16384
                    minLength: 1
                    type: string
                  timeoutSeconds:
                    description: timeoutSeconds is how long a join, or a reset, may
                      take. The default is 900.
                    format: int32
                    minimum: 1
                    type: integer
                type: object
              maintenance:
                description: |-
                  maintenance wakes a host that has slept for long, so that its certificates
                  rotate and its updates run.
                properties:
                  afterSeconds:
                    description: |-
                      afterSeconds is how long the host may sleep before it is woken for
                      maintenance. 0 means for ever. The default is 2592000, which is 30 days.
                    format: int32
                    minimum: 0
                    type: integer
                  awakeSeconds:
                    description: |-
                      awakeSeconds is how long the host then stays awake. It takes no new pods
                      unless a Machine claims it. The default is 1800.
                    format: int32
                    minimum: 1
                    type: integer
                type: object
              mode:
                description: |-
                  mode says who decides whether the host is awake.
                  Auto (the default): awake while a Machine claims it.
                  AlwaysOn: woken and never put to sleep; takes no new pods while unclaimed.
                  AlwaysOff: its Machine is replaced, then it is drained and put to sleep.
                  Unmanaged: only observed.
                  The annotation powerhost.cluster.x-k8s.io/override wins over this field,
                  until the time in powerhost.cluster.x-k8s.io/override-until if that is set.
                enum:
                - Auto
                - AlwaysOn
                - AlwaysOff
                - Unmanaged
                type: string
              nodeName:
                description: |-
                  nodeName is the name that the host's kubelet registers. It defaults to
                  metadata.name and cannot be changed.
                maxLength: 253
                minLength: 1
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                type: string
              nodePolicy:
                description: |-
                  nodePolicy says what happens to the Node while the host sleeps.
                  Delete (the default): it is removed, and comes back with its labels, taints,
                  annotations and pod range. It stays all the same where its deletion could cost
                  something, which the NodeKept condition then names. Keep: it always stays, NotReady.
                enum:
                - Delete
                - Keep
                type: string
              power:
                description: |-
                  power lists the methods that switch the host: at least one that wakes it
                  and one that puts it to sleep.
                properties:
                  forceOff:
                    description: |-
                      forceOff says whether power may be cut without a clean shutdown.
                      Never (the default): a host that does not shut down stays on.
                      AfterTimeout: it is cut when a drained host is still on after
                      shutdownSeconds, also one whose kubelet died while it had a Machine.
                    enum:
                    - Never
                    - AfterTimeout
                    type: string
                  hetznerRobot:
                    description: hetznerRobot wakes and observes a dedicated server
                      at Hetzner.
                    properties:
                      address:
                        description: |-
                          address is the URL of the web service, or of a proxy to it. The default is
                          https://robot-ws.your-server.de.
                        maxLength: 1024
                        type: string
                        x-kubernetes-validations:
                        - message: must be an https:// or http:// URL without credentials
                          rule: self.matches('^https?://[^/@]+(/|$)')
                      credentialsRef:
                        description: |-
                          credentialsRef names a Secret with the keys "username" and "password" of a
                          web service user.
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
                      serverNumber:
                        description: serverNumber is the server's number in Robot.
                        format: int64
                        minimum: 1
                        type: integer
                      tls:
                        description: tls says how the service's certificate is checked.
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
                    - credentialsRef
                    - serverNumber
                    type: object
                  http:
                    description: |-
                      http switches the host by the requests that you declare: to a smart plug,
                      a hypervisor or a cloud.
                    properties:
                      authentication:
                        description: |-
                          authentication is how the Secret is sent. Basic and Digest use its keys
                          "username" and "password", and Bearer its key "token". Placeholders puts
                          them only where a URL's query or a header has $(username), $(password) or
                          $(token).
                        enum:
                        - Basic
                        - Digest
                        - Bearer
                        - Placeholders
                        type: string
                      credentialsRef:
                        description: credentialsRef names the Secret.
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
                      device:
                        description: |-
                          device is what the requests switch. Plug: the host's mains; the host must
                          start when power returns. Machine: the host itself, as a hypervisor or a
                          cloud does.
                        enum:
                        - Plug
                        - Machine
                        type: string
                      powerOff:
                        description: |-
                          powerOff cuts the power at once. A Plug is sent it when its host is known
                          to be down. Otherwise it is sent only as forceOff allows.
                        properties:
                          body:
                            description: body is sent as it is. Its Content-Type is
                              application/json unless headers name another.
                            maxLength: 8192
                            type: string
                          headers:
                            additionalProperties:
                              type: string
                            description: headers are added to the request.
                            maxProperties: 16
                            type: object
                          method:
                            description: method is GET, POST, PUT or PATCH. The default
                              is POST with a body, and GET without.
                            enum:
                            - GET
                            - POST
                            - PUT
                            - PATCH
                            type: string
                          url:
                            description: url is the whole http:// or https:// URL.
                            maxLength: 2048
                            type: string
                            x-kubernetes-validations:
                            - message: must be an http:// or https:// URL without
                                user:password@; put those in the Secret
                              rule: self.matches('^(?i)https?://[^/?#@]+([/?]|$)')
                        required:
                        - url
                        type: object
                      powerOn:
                        description: powerOn switches the device on. It is repeated,
                          so it must not toggle.
                        properties:
                          body:
                            description: body is sent as it is. Its Content-Type is
                              application/json unless headers name another.
                            maxLength: 8192
                            type: string
                          headers:
                            additionalProperties:
                              type: string
                            description: headers are added to the request.
                            maxProperties: 16
                            type: object
                          method:
                            description: method is GET, POST, PUT or PATCH. The default
                              is POST with a body, and GET without.
                            enum:
                            - GET
                            - POST
                            - PUT
                            - PATCH
                            type: string
                          url:
                            description: url is the whole http:// or https:// URL.
                            maxLength: 2048
                            type: string
                            x-kubernetes-validations:
                            - message: must be an http:// or https:// URL without
                                user:password@; put those in the Secret
                              rule: self.matches('^(?i)https?://[^/?#@]+([/?]|$)')
                        required:
                        - url
                        type: object
                      shutdown:
                        description: shutdown asks the host's operating system to
                          shut down cleanly.
                        properties:
                          body:
                            description: body is sent as it is. Its Content-Type is
                              application/json unless headers name another.
                            maxLength: 8192
                            type: string
                          headers:
                            additionalProperties:
                              type: string
                            description: headers are added to the request.
                            maxProperties: 16
                            type: object
                          method:
                            description: method is GET, POST, PUT or PATCH. The default
                              is POST with a body, and GET without.
                            enum:
                            - GET
                            - POST
                            - PUT
                            - PATCH
                            type: string
                          url:
                            description: url is the whole http:// or https:// URL.
                            maxLength: 2048
                            type: string
                            x-kubernetes-validations:
                            - message: must be an http:// or https:// URL without
                                user:password@; put those in the Secret
                              rule: self.matches('^(?i)https?://[^/?#@]+([/?]|$)')
                        required:
                        - url
                        type: object
                      state:
                        description: state reads whether the device is on.
                        properties:
                          body:
                            description: body is sent as it is. Its Content-Type is
                              application/json unless headers name another.
                            maxLength: 8192
                            type: string
                          changingValues:
                            description: changingValues are the values that mean starting
                              or stopping. The default is changing.
                            items:
                              maxLength: 64
                              type: string
                            maxItems: 16
                            minItems: 1
                            type: array
                            x-kubernetes-list-type: set
                          headers:
                            additionalProperties:
                              type: string
                            description: headers are added to the request.
                            maxProperties: 16
                            type: object
                          jsonPath:
                            description: |-
                              jsonPath finds the value in a JSON answer, in kubectl's syntax: .data.status.
                              Without it, the value is the whole body.
                            maxLength: 256
                            minLength: 1
                            type: string
                          method:
                            description: method is GET, POST, PUT or PATCH. The default
                              is POST with a body, and GET without.
                            enum:
                            - GET
                            - POST
                            - PUT
                            - PATCH
                            type: string
                          offValues:
                            description: offValues are the values that mean off. The
                              default is false, off, 0 and stopped.
                            items:
                              maxLength: 64
                              type: string
                            maxItems: 16
                            minItems: 1
                            type: array
                            x-kubernetes-list-type: set
                          onValues:
                            description: onValues are the values that mean on, in
                              any case. The default is true, on, 1 and running.
                            items:
                              maxLength: 64
                              type: string
                            maxItems: 16
                            minItems: 1
                            type: array
                            x-kubernetes-list-type: set
                          url:
                            description: url is the whole http:// or https:// URL.
                            maxLength: 2048
                            type: string
                            x-kubernetes-validations:
                            - message: must be an http:// or https:// URL without
                                user:password@; put those in the Secret
                              rule: self.matches('^(?i)https?://[^/?#@]+([/?]|$)')
                        required:
                        - url
                        type: object
                      tls:
                        description: tls says how the device's certificate is checked.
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
                      watts:
                        description: watts reads what the host draws.
                        properties:
                          body:
                            description: body is sent as it is. Its Content-Type is
                              application/json unless headers name another.
                            maxLength: 8192
                            type: string
                          headers:
                            additionalProperties:
                              type: string
                            description: headers are added to the request.
                            maxProperties: 16
                            type: object
                          jsonPath:
                            description: |-
                              jsonPath finds the value in a JSON answer, in kubectl's syntax: .data.status.
                              Without it, the value is the whole body.
                            maxLength: 256
                            minLength: 1
                            type: string
                          method:
                            description: method is GET, POST, PUT or PATCH. The default
                              is POST with a body, and GET without.
                            enum:
                            - GET
                            - POST
                            - PUT
                            - PATCH
                            type: string
                          offBelow:
                            anyOf:
                            - type: integer
                            - type: string
                            description: |-
                              offBelow is a draw, in watts, between that of the host when it is off and
                              when it idles. With it, a Plug's meter tells whether the host runs, and the
                              Plug is cut as soon as the host is down.
                            pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                            x-kubernetes-int-or-string: true
                          url:
                            description: url is the whole http:// or https:// URL.
                            maxLength: 2048
                            type: string
                            x-kubernetes-validations:
                            - message: must be an http:// or https:// URL without
                                user:password@; put those in the Secret
                              rule: self.matches('^(?i)https?://[^/?#@]+([/?]|$)')
                        required:
                        - url
                        type: object
                    required:
                    - device
                    - powerOn
                    type: object
                    x-kubernetes-validations:
                    - message: authentication and credentialsRef go together
                      rule: has(self.authentication) == has(self.credentialsRef)
                    - fieldPath: .powerOff
                      message: a Plug must be switched off before it can start its
                        host
                      reason: FieldValueRequired
                      rule: self.device != 'Plug' || has(self.powerOff)
                    - fieldPath: .watts.offBelow
                      message: is only for a Plug
                      rule: '!has(self.watts) || !has(self.watts.offBelow) || self.device
                        == ''Plug'''
                  ipmi:
                    description: ipmi switches and observes the host through its BMC,
                      by IPMI 2.0 over LAN.
                    properties:
                      address:
                        description: |-
                          address is the BMC's: a host, host:port, an IPv6 address, or Metal3's
                          ipmi:// form. The default port is 623.
                        maxLength: 1024
                        minLength: 1
                        type: string
                        x-kubernetes-validations:
                        - message: must not hold credentials; put them in the Secret
                          rule: '!self.contains(''@'')'
                      credentialsRef:
                        description: credentialsRef names a Secret with the keys "username"
                          and "password".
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
                    required:
                    - address
                    - credentialsRef
                    type: object
                  job:
                    description: job switches the host by running a pod of your own.
                    properties:
                      actions:
                        description: 'actions are what the pod can do: Wake, Sleep
                          or, by default, both.'
                        items:
                          description: JobAction is something that a job does to a
                            host.
                          enum:
                          - Wake
                          - Sleep
                          type: string
                        maxItems: 2
                        minItems: 1
                        type: array
                        x-kubernetes-list-type: set
                      podTemplateRef:
                        description: |-
                          podTemplateRef names a PodTemplate in the host's namespace. Its containers
                          find the host and the action in POWERHOST_* environment variables.
                        properties:
                          name:
                            description: name is the name of the PodTemplate.
                            maxLength: 253
                            minLength: 1
                            pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                            type: string
                        required:
                        - name
                        type: object
                      timeoutSeconds:
                        description: |-
                          timeoutSeconds is how long the pod may take, from its creation to its end.
                          The default is 120.
                        format: int32
                        maximum: 3600
                        minimum: 1
                        type: integer
                    required:
                    - podTemplateRef
                    type: object
                  nodePod:
                    description: |-
                      nodePod does what ssh does, through a privileged pod on the host's Node.
                      It has no settings: write "nodePod: {}".
                    type: object
                  redfish:
                    description: redfish switches and observes the host through its
                      BMC's Redfish service.
                    properties:
                      address:
                        description: |-
                          address is the BMC's: a host, host:port, an IPv6 address, an https:// or
                          http:// URL with or without the path to the system, or one of Metal3's
                          redfish:// forms. Without a scheme it is HTTPS.
                        maxLength: 1024
                        minLength: 1
                        type: string
                        x-kubernetes-validations:
                        - message: must not hold credentials; put them in the Secret
                          rule: '!self.matches(''^([^/]*//)?[^/]*@'')'
                      credentialsRef:
                        description: credentialsRef names a Secret with the keys "username"
                          and "password".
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
                      systemID:
                        description: |-
                          systemID is the last part of the system's path, /redfish/v1/Systems/<id>.
                          It is needed only if the BMC can switch several systems.
                        maxLength: 256
                        minLength: 1
                        type: string
                      tls:
                        description: tls says how the BMC's certificate is checked.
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
                    - credentialsRef
                    type: object
                  ssh:
                    description: ssh logs in to the host, arms Wake-on-LAN and puts
                      the host to sleep.
                    properties:
                      credentialsRef:
                        description: |-
                          credentialsRef names a Secret with the keys "username", and
                          "ssh-privatekey" or "password". A user other than root needs sudo without
                          a password.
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
                      hostKey:
                        description: |-
                          hostKey is the host's public key, as in /etc/ssh/ssh_host_ed25519_key.pub
                          or the output of ssh-keyscan. Without it, the key that the host shows at
                          the first login is remembered and required from then on.
                        maxLength: 8192
                        type: string
                        x-kubernetes-validations:
                        - message: must be a public key such as 'ssh-ed25519 AAAA...',
                            not a fingerprint
                          rule: self.matches('(ssh|ecdsa)-[-a-z0-9@.]+[ \t]+AAAA')
                      port:
                        description: port is the TCP port of the host's SSH server.
                          The default is 22.
                        format: int32
                        maximum: 65535
                        minimum: 1
                        type: integer
                    required:
                    - credentialsRef
                    type: object
                  wakeOnLAN:
                    description: wakeOnLAN wakes the host with a magic packet.
                    properties:
                      broadcastAddress:
                        description: |-
                          broadcastAddress is the IP address that the packet is sent to. It defaults
                          to the broadcast address of the manager's own subnet that holds the host's
                          address.
                        maxLength: 45
                        type: string
                        x-kubernetes-validations:
                        - message: must be an IP address, without a port or prefix
                            length
                          rule: isIP(self)
                      interface:
                        description: |-
                          interface is the manager's network interface that the packet leaves from.
                          It defaults to the one on the host's subnet.
                        maxLength: 15
                        minLength: 1
                        pattern: ^[^/\s]+$
                        type: string
                      macAddress:
                        description: |-
                          macAddress is the address of the network card that listens while the host
                          is off, in either case: 00:11:22:aa:bb:cc, 00-11-22-aa-bb-cc,
                          0011.22aa.bbcc or 001122aabbcc. Quote it in YAML.
                        maxLength: 64
                        type: string
                        x-kubernetes-validations:
                        - message: must be a MAC address of six bytes, such as 00:11:22:aa:bb:cc,
                            00-11-22-AA-BB-CC, 0011.22aa.bbcc or 001122aabbcc
                          rule: self.matches('^(?i)([0-9a-f]{2}(:[0-9a-f]{2}){5}|[0-9a-f]{2}(-[0-9a-f]{2}){5}|[0-9a-f]{4}([.][0-9a-f]{4}){2}|[0-9a-f]{12})$')
                      port:
                        description: port is the UDP port that the packet is sent
                          to. The default is 9.
                        format: int32
                        maximum: 65535
                        minimum: 1
                        type: integer
                      relay:
                        description: |-
                          relay has a Node on the host's LAN send the packet, in place of the manager.
                          broadcastAddress and interface are then that Node's.
                        properties:
                          nodeSelector:
                            additionalProperties:
                              type: string
                            description: |-
                              nodeSelector holds labels of the Nodes on the host's LAN. The last of them
                              that is awake is never put to sleep.
                            maxProperties: 32
                            minProperties: 1
                            type: object
                        required:
                        - nodeSelector
                        type: object
                      secureOnRef:
                        description: |-
                          secureOnRef names a Secret whose key "password" holds the card's SecureOn
                          password: 4 or 6 bytes in hexadecimal.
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
                    required:
                    - macAddress
                    type: object
                type: object
                x-kubernetes-validations:
                - message: 'the host needs a way to wake: wakeOnLAN, redfish, ipmi,
                    hetznerRobot, http or job'
                  rule: has(self.wakeOnLAN) || has(self.redfish) || has(self.ipmi)
                    || has(self.hetznerRobot) || has(self.http) || (has(self.job)
                    && (!has(self.job.actions) || 'Wake' in self.job.actions))
                - message: 'the host needs a way to sleep: ssh, nodePod, redfish,
                    ipmi, http.shutdown or job'
                  rule: has(self.ssh) || has(self.nodePod) || has(self.redfish) ||
                    has(self.ipmi) || (has(self.http) && has(self.http.shutdown))
                    || (has(self.job) && (!has(self.job.actions) || 'Sleep' in self.job.actions))
                - fieldPath: .forceOff
                  message: 'needs a method that can cut power: redfish, ipmi or http.powerOff'
                  rule: '!has(self.forceOff) || self.forceOff == ''Never'' || has(self.redfish)
                    || has(self.ipmi) || (has(self.http) && has(self.http.powerOff))'
              priority:
                description: |-
                  priority orders the hosts that a Machine could claim: higher goes first.
                  A host that is already awake goes before any that sleeps. The default is 0.
                format: int32
                type: integer
              sleepState:
                description: |-
                  sleepState is how the host sleeps: PowerOff (the default), Suspend or
                  Hibernate. The last two come back sooner, and keep the Node whatever
                  nodePolicy says, since a resumed kubelet does not register again.
                enum:
                - PowerOff
                - Suspend
                - Hibernate
                type: string
              timeouts:
                description: timeouts say how long the host may take, and how long
                  it may idle.
                properties:
                  idleSeconds:
                    description: |-
                      idleSeconds is how long a host that the provider has claimed or woken
                      before may run without a Machine, for example after a power cut. Then it
                      is drained and put to sleep. 0 means for ever. The default is 600.
                    format: int32
                    minimum: 0
                    type: integer
                  shutdownSeconds:
                    description: |-
                      shutdownSeconds is the time from the shutdown command to a host that no
                      longer answers. After it the Machine goes, and the shutdown is tried
                      again. The default is 180.
                    format: int32
                    minimum: 1
                    type: integer
                  wakeSeconds:
                    description: |-
                      wakeSeconds is the time from the first wake signal to a Ready Node. After
                      it the Machine takes another host. The default is twice the slowest of the
                      host's last five wakes and at least 60, or 600 until a wake has been timed.
                    format: int32
                    minimum: 1
                    type: integer
                type: object
              watts:
                description: |-
                  watts is what the host draws, for working out the energy that its sleep
                  saves. What a device measures takes the place of each figure.
                properties:
                  asleep:
                    anyOf:
                    - type: integer
                    - type: string
                    description: asleep is the draw of the host while it sleeps, such
                      as "4".
                    pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: must be watts, from 0 to 1M
                      rule: quantity(string(self)).compareTo(quantity('0')) >= 0 &&
                        quantity(string(self)).compareTo(quantity('1M')) <= 0
                  idle:
                    anyOf:
                    - type: integer
                    - type: string
                    description: idle is the draw of the host while it runs and does
                      nothing, such as "95" or "7.5".
                    pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: must be watts, more than 0 and at most 1M
                      rule: quantity(string(self)).compareTo(quantity('0')) > 0 &&
                        quantity(string(self)).compareTo(quantity('1M')) <= 0
                  peak:
                    anyOf:
                    - type: integer
                    - type: string
                    description: peak is the most that the host draws, such as "450".
                      A PowerLimit with maxWatts counts it at that.
                    pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: must be watts, more than 0 and at most 1M
                      rule: quantity(string(self)).compareTo(quantity('0')) > 0 &&
                        quantity(string(self)).compareTo(quantity('1M')) <= 0
                type: object
                x-kubernetes-validations:
                - fieldPath: .asleep
                  message: must not be more than idle
                  rule: '!has(self.idle) || !has(self.asleep) || quantity(string(self.asleep)).compareTo(quantity(string(self.idle)))
                    <= 0'
                - fieldPath: .peak
                  message: must not be less than idle
                  rule: '!has(self.idle) || !has(self.peak) || quantity(string(self.peak)).compareTo(quantity(string(self.idle)))
                    >= 0'
            required:
            - address
            - power
            type: object
            x-kubernetes-validations:
            - fieldPath: .clusterName
              message: 'give either clusterName, for a host that is a member already,
                or join: {}'
              rule: has(self.clusterName) != has(self.join)
            - fieldPath: .clusterName
              message: cannot be changed; delete the PowerHost and create it again,
                which switches nothing off
              rule: has(self.clusterName) == has(oldSelf.clusterName) && (!has(self.clusterName)
                || self.clusterName == oldSelf.clusterName)
            - fieldPath: .join
              message: needs power.ssh
              rule: '!has(self.join) || has(self.power.ssh)'
            - fieldPath: .sleepState
              message: 'needs ssh, nodePod or job: the other methods can only power
                off'
              rule: '!has(self.sleepState) || self.sleepState == ''PowerOff'' || has(self.power.ssh)
                || has(self.power.nodePod) || (has(self.power.job) && (!has(self.power.job.actions)
                || ''Sleep'' in self.power.job.actions))'
            - fieldPath: .sleepState
              message: 'Suspend needs wakeOnLAN, hetznerRobot, job or an http Machine:
                neither a BMC nor a plug resumes a host'
              rule: '!has(self.sleepState) || self.sleepState != ''Suspend'' || has(self.power.wakeOnLAN)
                || has(self.power.hetznerRobot) || (has(self.power.http) && self.power.http.device
                == ''Machine'') || (has(self.power.job) && (!has(self.power.job.actions)
                || ''Wake'' in self.power.job.actions))'
          status:
            description: status is what was last observed of the host.
            properties:
              clusterName:
                description: |-
                  clusterName is the Cluster that the host is a member of. A host with join
                  has none while it is free for any.
                maxLength: 63
                type: string
              conditions:
                description: |-
                  conditions are Ready (the host is healthy, awake or asleep; the message
                  says what it is doing or what is wrong), Claimable (a Machine could claim
                  it now), KubeletValid (its version and certificate let it come back), NodeKept
                  (why the Node of a host that is down stays) and Paused. Each kind of fault has a
                  condition too, which is there only while it is true. Ready repeats the most pressing.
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
              cycles:
                description: cycles count the times that the host was put to sleep.
                properties:
                  recent:
                    description: recent are the times of the latest, and of up to
                      47 in the day before it. The latest is last.
                    items:
                      format: date-time
                      type: string
                    maxItems: 48
                    type: array
                    x-kubernetes-list-type: atomic
                  total:
                    description: total is all of them.
                    format: int64
                    type: integer
                type: object
              join:
                description: join is where a host with join stands.
                properties:
                  controlPlane:
                    description: controlPlane says that the host was joined to the
                      control plane.
                    type: boolean
                  joined:
                    description: joined says that a wake is enough to make the host
                      a Node of its cluster.
                    type: boolean
                  vacant:
                    description: vacant says that the provider has woken or reset
                      the host, which runs no Node, and so may put it to sleep.
                    type: boolean
                type: object
              kubelet:
                description: kubelet is what is remembered of the host's kubelet.
                properties:
                  certificateExpiry:
                    description: |-
                      certificateExpiry is when its client certificate runs out, as last read
                      over SSH. It is absent where that cannot be read.
                    format: date-time
                    type: string
                  hung:
                    description: hung says that the kubelet died on a host with power,
                      which forceOff lets the provider switch off.
                    type: boolean
                  version:
                    description: version is the version that it last reported.
                    maxLength: 256
                    type: string
                type: object
              lastFailure:
                description: lastFailure is why the host last failed to come up. It
                  clears when its Node is next Ready.
                properties:
                  message:
                    description: message is the message that the Ready condition had.
                    maxLength: 10240
                    type: string
                  reason:
                    description: reason is the reason that the Ready condition had.
                    maxLength: 256
                    type: string
                  time:
                    description: time is when it happened.
                    format: date-time
                    type: string
                type: object
              machineName:
                description: machineName is the Machine that has claimed the host.
                maxLength: 253
                type: string
              managedSince:
                description: managedSince is when the provider first claimed or woke
                  the host. Until then it leaves a running host as it is.
                format: date-time
                type: string
              mode:
                description: 'mode is the mode in force: the override annotation,
                  or else spec.mode.'
                enum:
                - Auto
                - AlwaysOn
                - AlwaysOff
                - Unmanaged
                type: string
              power:
                description: power says which methods were last used, and what the
                  host draws.
                properties:
                  observeMethod:
                    description: observeMethod is the method that last told whether
                      the host has power.
                    enum:
                    - redfish
                    - ipmi
                    - hetznerRobot
                    - http
                    - wakeOnLAN
                    - ssh
                    - nodePod
                    - job
                    type: string
                  sleepMethod:
                    description: sleepMethod is the method that took the last request
                      to sleep, or forced the host off.
                    enum:
                    - redfish
                    - ipmi
                    - hetznerRobot
                    - http
                    - wakeOnLAN
                    - ssh
                    - nodePod
                    - job
                    type: string
                  wakeMethod:
                    description: wakeMethod is the method that sent the last wake
                      signal.
                    enum:
                    - redfish
                    - ipmi
                    - hetznerRobot
                    - http
                    - wakeOnLAN
                    - ssh
                    - nodePod
                    - job
                    type: string
                  watts:
                    anyOf:
                    - type: integer
                    - type: string
                    description: |-
                      watts is the last reading of the host's draw, to the watt, taken at each
                      change of state and every ten minutes. It is absent when there is no reading.
                    pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                    x-kubernetes-int-or-string: true
                type: object
              savings:
                description: savings is the time that the host has slept, and the
                  energy that this has saved.
                properties:
                  asleepSeconds:
                    description: asleepSeconds is the time that the host has slept.
                    format: int64
                    type: integer
                  declaredJoules:
                    description: declaredJoules is the energy saved by watts from
                      spec.watts.
                    format: int64
                    type: integer
                  measuredJoules:
                    description: measuredJoules is the energy saved by watts that
                      a device reported.
                    format: int64
                    type: integer
                  since:
                    description: since is when the totals were brought up to date.
                      It is absent unless the host sleeps.
                    format: date-time
                    type: string
                  source:
                    description: source is Measured if a device reported both, and
                      otherwise Declared.
                    enum:
                    - Measured
                    - Declared
                    type: string
                  watts:
                    anyOf:
                    - type: integer
                    - type: string
                    description: watts is the idle draw less the draw asleep. It is
                      absent unless both are known.
                    pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                    x-kubernetes-int-or-string: true
                type: object
              shutdown:
                description: shutdown is how a host that sleeps went down, or that
                  a fault keeps the request from reaching it.
                properties:
                  outcome:
                    description: outcome is Undelivered, Graceful, Forced or Unrequested.
                    enum:
                    - Undelivered
                    - Graceful
                    - Forced
                    - Unrequested
                    type: string
                  warning:
                    description: warning says what went wrong without stopping the
                      shutdown, such as a network card that was not armed.
                    maxLength: 4096
                    type: string
                type: object
              state:
                description: state is Unknown, Asleep, Waking, Awake, Draining or
                  Stopping.
                enum:
                - Unknown
                - Asleep
                - Waking
                - Awake
                - Draining
                - Stopping
                type: string
              stateSince:
                description: stateSince is when the host entered its state.
                format: date-time
                type: string
              timings:
                description: timings are how long the host has taken to wake and to
                  sleep.
                properties:
                  sleepSeconds:
                    description: sleepSeconds is the last sleep, from the request
                      to its confirmation.
                    format: int32
                    type: integer
                  wakeSeconds:
                    description: wakeSeconds are the last wakes, from the first signal
                      to a Ready Node, the latest last.
                    items:
                      format: int32
                      type: integer
                    maxItems: 16
                    type: array
                    x-kubernetes-list-type: atomic
                type: object
            type: object
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - fieldPath: .spec.nodeName
          message: cannot be changed; delete the PowerHost and create it again, which
            switches nothing off
          rule: '(has(self.spec.nodeName) ? self.spec.nodeName : self.metadata.name)
            == (has(oldSelf.spec.nodeName) ? oldSelf.spec.nodeName : oldSelf.metadata.name)'
    served: true
    storage: true
    subresources:
      status: {}
