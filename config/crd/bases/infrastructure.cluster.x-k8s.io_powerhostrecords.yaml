---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.21.0
  labels:
    cluster.x-k8s.io/v1beta2: v1alpha1
  name: powerhostrecords.infrastructure.cluster.x-k8s.io
spec:
  group: infrastructure.cluster.x-k8s.io
  names:
    categories:
    - cluster-api
    kind: PowerHostRecord
    listKind: PowerHostRecordList
    plural: powerhostrecords
    shortNames:
    - phr
    singular: powerhostrecord
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.state
      name: State
      type: string
    - jsonPath: .spec.claim.machineName
      name: Machine
      type: string
    - jsonPath: .spec.claim.stage
      name: Stage
      type: string
    - jsonPath: .spec.failure.count
      name: Failures
      type: integer
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          PowerHostRecord is the provider's memory of the PowerHost of the same name.
          It is not the host's status, which neither backups nor clusterctl move carry,
          nor its spec, which GitOps overwrites. Back it up, and do not edit it.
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
            description: spec is what the provider remembers.
            properties:
              asleepSince:
                description: asleepSince is when the host went to sleep. A wake that
                  fails does not move it.
                format: date-time
                type: string
              availability:
                description: |-
                  availability says whether a Machine could have the host, were it not claimed.
                  It is absent until the host has been observed.
                properties:
                  clusterName:
                    description: clusterName is the Cluster that a host with join
                      is a member of. Absent means that it is free for any.
                    maxLength: 63
                    type: string
                  fault:
                    description: fault is the reason why a host fails the pods of
                      the Machine that runs on it.
                    maxLength: 256
                    type: string
                  obstacle:
                    description: obstacle is the reason why no Machine may claim the
                      host. Absent means that one may.
                    maxLength: 256
                    type: string
                  withoutKubelet:
                    description: 'withoutKubelet says that the host is a last choice:
                      only its address shows it to be awake, and that may be another
                      machine''s.'
                    type: boolean
                type: object
              certificateExpiry:
                description: certificateExpiry is when the kubelet's client certificate
                  runs out, as last read.
                format: date-time
                type: string
              claim:
                description: claim ties the host to a Machine.
                properties:
                  bootstrap:
                    description: bootstrap is set if the Machine may join the host.
                    properties:
                      configuration:
                        description: configuration is a hash of the bootstrap data
                          without its tokens.
                        maxLength: 128
                        type: string
                      controlPlane:
                        description: controlPlane is set for a Machine of the control
                          plane.
                        type: boolean
                      version:
                        description: version is the Machine's Kubernetes version.
                        maxLength: 256
                        type: string
                    required:
                    - configuration
                    type: object
                  clusterName:
                    description: clusterName is that Machine's Cluster.
                    maxLength: 63
                    type: string
                  departure:
                    description: 'departure says why the Machine was deleted, once
                      its drain has met pods: Surplus, Chosen or Replaced.'
                    enum:
                    - Surplus
                    - Chosen
                    - Replaced
                    type: string
                  drainSince:
                    description: drainSince is when that ended. The Machine's drain
                      timeout runs from then.
                    format: date-time
                    type: string
                  machineName:
                    description: machineName is the Machine that has the host.
                    maxLength: 253
                    minLength: 1
                    type: string
                  outage:
                    description: |-
                      outage is set if a health check deleted the Machine while its Node was not
                      Ready: Ongoing, or Over once the Node has recovered.
                    enum:
                    - Ongoing
                    - Over
                    type: string
                  postponed:
                    description: postponed is set while a freeze holds back the drain
                      for the deleted Machine.
                    type: boolean
                  powerMachineName:
                    description: powerMachineName is that Machine's PowerMachine.
                    maxLength: 253
                    minLength: 1
                    type: string
                  prejoin:
                    description: prejoin is set for a Machine that only joins the
                      host. Its Node takes no pods.
                    type: boolean
                  providerID:
                    description: |-
                      providerID is the Node's provider ID. Once it is set, the Machine never
                      moves to another host.
                    maxLength: 512
                    type: string
                  since:
                    description: since is when the claim reached its stage.
                    format: date-time
                    type: string
                  stage:
                    description: stage is Pending, Provisioned, Returning or Returned.
                    enum:
                    - Pending
                    - Provisioned
                    - Returning
                    - Returned
                    type: string
                required:
                - machineName
                - powerMachineName
                - since
                - stage
                type: object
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
              draw:
                description: draw is what a device has measured.
                properties:
                  asleep:
                    description: asleep is the reading of the last sleep.
                    properties:
                      time:
                        description: time is when it was taken.
                        format: date-time
                        type: string
                      watts:
                        anyOf:
                        - type: integer
                        - type: string
                        description: watts is the reading, to a tenth of a watt.
                        pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                        x-kubernetes-int-or-string: true
                    required:
                    - time
                    - watts
                    type: object
                  awake:
                    description: |-
                      awake holds the lowest reading of each of the last times awake, the latest
                      last. The lowest of them stands for the idle draw.
                    items:
                      description: WattsReading is one reading of a meter.
                      properties:
                        time:
                          description: time is when it was taken.
                          format: date-time
                          type: string
                        watts:
                          anyOf:
                          - type: integer
                          - type: string
                          description: watts is the reading, to a tenth of a watt.
                          pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                          x-kubernetes-int-or-string: true
                      required:
                      - time
                      - watts
                      type: object
                    maxItems: 16
                    type: array
                    x-kubernetes-list-type: atomic
                  peak:
                    description: peak is the highest reading of all, to within a twentieth.
                    properties:
                      time:
                        description: time is when it was taken.
                        format: date-time
                        type: string
                      watts:
                        anyOf:
                        - type: integer
                        - type: string
                        description: watts is the reading, to a tenth of a watt.
                        pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                        x-kubernetes-int-or-string: true
                    required:
                    - time
                    - watts
                    type: object
                type: object
              failure:
                description: failure says why the host last failed to come up. It
                  goes when its Node is Ready.
                properties:
                  configuration:
                    description: |-
                      configuration stands for the versions of the host's spec and Secrets at
                      that time. A change to either ends the host's back-off.
                    maxLength: 1024
                    type: string
                  count:
                    description: count is the number of failures in a row.
                    format: int32
                    minimum: 1
                    type: integer
                  message:
                    description: message is the message of the host's Ready condition.
                    maxLength: 10240
                    type: string
                  reason:
                    description: reason is the reason of the host's Ready condition.
                    maxLength: 256
                    type: string
                  time:
                    description: time is when the last one happened.
                    format: date-time
                    type: string
                required:
                - count
                - message
                - reason
                - time
                type: object
              foreignDevice:
                description: |-
                  foreignDevice is set while a device is not believed, because it called the running host off.
                  It stands for the host's spec.power at that time.
                maxLength: 1024
                type: string
              handOver:
                description: handOver is set while the host keeps its pods although
                  its Machine goes.
                properties:
                  free:
                    description: free is set once the last Machine has gone.
                    type: boolean
                  grows:
                    description: grows has the pool's PowerPool add a replica for
                      the host.
                    type: boolean
                  insteadOf:
                    description: insteadOf is a Machine that is deleted to make room
                      in the pool.
                    maxLength: 253
                    type: string
                  pool:
                    description: pool is the one whose next Machine is to claim the
                      host. It is absent for a host that is held, or under a freeze.
                    properties:
                      kind:
                        description: kind is MachineDeployment, or MachineSet for
                          one without a MachineDeployment.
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
                  since:
                    description: since is when the hand-over began, or when the host
                      became free.
                    format: date-time
                    type: string
                required:
                - since
                type: object
              hungSince:
                description: |-
                  hungSince is since when a host that forceOff applies to has had power and
                  no kubelet, if that began under a Machine or on its way to sleep.
                format: date-time
                type: string
              keepUntil:
                description: |-
                  keepUntil is when a Node that had to outlive its Machine is no longer
                  protected from deletion.
                format: date-time
                type: string
              ledger:
                description: ledger splits the savings and the cycles by month.
                properties:
                  months:
                    description: months are the last 25 in which anything was saved,
                      the latest last.
                    items:
                      description: MonthSaved is what was saved in one month of UTC.
                      properties:
                        asleepSeconds:
                          description: asleepSeconds is the time that it slept.
                          format: int64
                          type: integer
                        cycles:
                          description: cycles is how often it was put to sleep.
                          format: int64
                          type: integer
                        declaredJoules:
                          description: declaredJoules is the energy saved by watts
                            from spec.watts.
                          format: int64
                          type: integer
                        measuredJoules:
                          description: measuredJoules is the energy saved by watts
                            that a device reported.
                          format: int64
                          type: integer
                        month:
                          description: month is such as 2030-01.
                          pattern: ^[0-9]{4}-[0-9]{2}$
                          type: string
                      required:
                      - month
                      type: object
                    maxItems: 64
                    type: array
                    x-kubernetes-list-type: atomic
                  opened:
                    description: opened is when the host first had any. It tells this
                      ledger from that of another host of the same name.
                    format: date-time
                    type: string
                type: object
              managedSince:
                description: |-
                  managedSince is when the provider first claimed or woke the host. Until
                  then it leaves the host and its Node alone.
                format: date-time
                type: string
              membership:
                description: membership is the join that the provider has made.
                properties:
                  bootstrap:
                    description: bootstrap is what the host was joined with.
                    properties:
                      configuration:
                        description: configuration is a hash of the bootstrap data
                          without its tokens.
                        maxLength: 128
                        type: string
                      controlPlane:
                        description: controlPlane is set for a Machine of the control
                          plane.
                        type: boolean
                      version:
                        description: version is the Machine's Kubernetes version.
                        maxLength: 256
                        type: string
                    required:
                    - configuration
                    type: object
                  clusterDeleted:
                    description: |-
                      clusterDeleted says that the Cluster was seen being deleted. One that is
                      merely missing may be on its way, by clusterctl move or from a backup.
                    type: boolean
                  clusterName:
                    description: clusterName is the Cluster that was joined.
                    maxLength: 63
                    type: string
                  clusterUID:
                    description: |-
                      clusterUID is the UID of its kube-system namespace, which tells it from a
                      later Cluster of the same name.
                    type: string
                  expired:
                    description: expired is set when the kubelet stays away and its
                      certificate has run out.
                    type: boolean
                  machineName:
                    description: machineName is the Machine whose bootstrap data was
                      run.
                    maxLength: 253
                    type: string
                  registration:
                    description: |-
                      registration is what the Node had from the bootstrap data. Unlike what
                      people put there, it does not outlive the membership.
                    properties:
                      labels:
                        additionalProperties:
                          type: string
                        description: labels are those that the kubelet or its installer
                          set.
                        type: object
                      taints:
                        description: taints are those that the Node had when it was
                          first seen.
                        items:
                          description: |-
                            The node this Taint is attached to has the "effect" on
                            any pod that does not tolerate the Taint.
                          properties:
                            effect:
                              description: |-
                                Required. The effect of the taint on pods
                                that do not tolerate the taint.
                                Valid effects are NoSchedule, PreferNoSchedule and NoExecute.
                              type: string
                            key:
                              description: Required. The taint key to be applied to
                                a node.
                              type: string
                            timeAdded:
                              description: TimeAdded represents the time at which
                                the taint was added.
                              format: date-time
                              type: string
                            value:
                              description: The taint value corresponding to the taint
                                key.
                              type: string
                          required:
                          - effect
                          - key
                          type: object
                        type: array
                        x-kubernetes-list-type: atomic
                    type: object
                  since:
                    description: |-
                      since is when it reached its stage. It also names the run of that stage on
                      the host, which is how that is never started twice.
                    format: date-time
                    type: string
                  stage:
                    description: stage is Joining, Joined, Spoiled, Resetting or Reset.
                    enum:
                    - Joining
                    - Joined
                    - Spoiled
                    - Resetting
                    - Reset
                    type: string
                required:
                - bootstrap
                - clusterName
                - machineName
                - since
                - stage
                type: object
              node:
                description: node is the host's Node as it is put back after a sleep.
                properties:
                  absentSince:
                    description: |-
                      absentSince is when the Node of a managed host was found gone. A Node that
                      registers afterwards is given all of the above.
                    format: date-time
                    type: string
                  addresses:
                    description: addresses are the addresses that the kubelet last
                      reported.
                    items:
                      description: NodeAddress contains information for the node's
                        address.
                      properties:
                        address:
                          description: The node address.
                          type: string
                        type:
                          description: Node address type, one of Hostname, ExternalIP
                            or InternalIP.
                          type: string
                      required:
                      - address
                      - type
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                  allocatable:
                    additionalProperties:
                      anyOf:
                      - type: integer
                      - type: string
                      pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                      x-kubernetes-int-or-string: true
                    description: allocatable is what the Node offers to pods once
                      its device plugins run.
                    type: object
                  annotations:
                    additionalProperties:
                      type: string
                    description: annotations are the Node's annotations, without Cluster
                      API's and the provider's.
                    type: object
                  devices:
                    description: devices are what the Node offers to ResourceClaims.
                    items:
                      description: DeviceCount is how many devices one driver of dynamic
                        resource allocation publishes for a Node.
                      properties:
                        count:
                          description: count is the number of its devices.
                          format: int32
                          minimum: 1
                          type: integer
                        driver:
                          description: driver is the name of the driver.
                          maxLength: 63
                          type: string
                      required:
                      - count
                      - driver
                      type: object
                    type: array
                    x-kubernetes-list-map-keys:
                    - driver
                    x-kubernetes-list-type: map
                  formerAddress:
                    description: |-
                      formerAddress is the host's spec.address, if the kubelet used to report it
                      and no longer does. Another machine may have it now.
                    maxLength: 253
                    type: string
                  kubeletVersion:
                    description: kubeletVersion is the version that the kubelet last
                      reported.
                    maxLength: 256
                    type: string
                  labels:
                    additionalProperties:
                      type: string
                    description: labels are the Node's labels, without Cluster API's
                      and the provider's.
                    type: object
                  nodeInfo:
                    description: nodeInfo is the Node's architecture and operating
                      system.
                    properties:
                      architecture:
                        description: architecture is the CPU architecture, such as
                          amd64 or arm64.
                        maxLength: 64
                        type: string
                      operatingSystem:
                        description: operatingSystem is the operating system, such
                          as linux.
                        maxLength: 64
                        type: string
                    type: object
                  podCIDRs:
                    description: podCIDRs are the ranges from which the Node's pods
                      have their addresses.
                    items:
                      type: string
                    maxItems: 2
                    type: array
                    x-kubernetes-list-type: atomic
                  providerID:
                    description: providerID is the Node's provider ID.
                    maxLength: 512
                    type: string
                  served:
                    description: |-
                      served is the Node as it was when it last took pods, which is what describes
                      its pool. Operators change labels and taints while a host drains or sleeps.
                    properties:
                      labels:
                        additionalProperties:
                          type: string
                        description: labels are the Node's labels, without Cluster
                          API's and the provider's.
                        type: object
                      taints:
                        description: taints are the Node's taints, without transient
                          ones.
                        items:
                          description: |-
                            The node this Taint is attached to has the "effect" on
                            any pod that does not tolerate the Taint.
                          properties:
                            effect:
                              description: |-
                                Required. The effect of the taint on pods
                                that do not tolerate the taint.
                                Valid effects are NoSchedule, PreferNoSchedule and NoExecute.
                              type: string
                            key:
                              description: Required. The taint key to be applied to
                                a node.
                              type: string
                            timeAdded:
                              description: TimeAdded represents the time at which
                                the taint was added.
                              format: date-time
                              type: string
                            value:
                              description: The taint value corresponding to the taint
                                key.
                              type: string
                          required:
                          - effect
                          - key
                          type: object
                        type: array
                        x-kubernetes-list-type: atomic
                    type: object
                  shortSince:
                    description: |-
                      shortSince is since when the Node has taken pods with less of an extended
                      resource than is remembered. The lower figure is believed only after a while.
                    format: date-time
                    type: string
                  taints:
                    description: taints are the Node's taints, without transient ones.
                    items:
                      description: |-
                        The node this Taint is attached to has the "effect" on
                        any pod that does not tolerate the Taint.
                      properties:
                        effect:
                          description: |-
                            Required. The effect of the taint on pods
                            that do not tolerate the taint.
                            Valid effects are NoSchedule, PreferNoSchedule and NoExecute.
                          type: string
                        key:
                          description: Required. The taint key to be applied to a
                            node.
                          type: string
                        timeAdded:
                          description: TimeAdded represents the time at which the
                            taint was added.
                          format: date-time
                          type: string
                        value:
                          description: The taint value corresponding to the taint
                            key.
                          type: string
                      required:
                      - effect
                      - key
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                  uid:
                    description: uid tells the Node that was remembered from one that
                      registered later.
                    type: string
                  unschedulable:
                    description: unschedulable is a cordon that someone set for a
                      reason of their own.
                    type: boolean
                required:
                - uid
                type: object
              plugCutTime:
                description: plugCutTime is when the plug of the sleeping host was
                  switched off.
                format: date-time
                type: string
              repair:
                description: repair is set while the kubelet is gone under a person's
                  cordon.
                properties:
                  ended:
                    description: ended says that a person has since asked for the
                      host to wake.
                    type: boolean
                  wakeRequest:
                    description: wakeRequest stands for the override AlwaysOn, as
                      last seen. Only a new one ends the repair.
                    maxLength: 64
                    type: string
                type: object
              resetRequest:
                description: resetRequest is the last value of the reset annotation
                  that was carried out.
                type: string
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
              shed:
                description: shed is set while a ceiling needs the host to sleep.
                properties:
                  limit:
                    description: limit names the PowerLimit.
                    maxLength: 253
                    minLength: 1
                    type: string
                  obstacle:
                    description: obstacle is the host's answer that it cannot go,
                      so that another is chosen.
                    maxLength: 10240
                    type: string
                  since:
                    description: since is when the host was chosen. The limit's drain
                      timeout runs from then.
                    format: date-time
                    type: string
                required:
                - limit
                - since
                type: object
              shutdown:
                description: shutdown is the shutdown that is under way, or that put
                  the host to sleep.
                properties:
                  answered:
                    description: answered says that the address took connections while
                      the host ran, so that its silence means something.
                    type: boolean
                  attemptTime:
                    description: attemptTime is when an attempt began whose outcome
                      is not known yet.
                    format: date-time
                    type: string
                  bootID:
                    description: bootID is the boot that is to end.
                    maxLength: 256
                    type: string
                  forced:
                    description: forced says that the power was cut.
                    type: boolean
                  method:
                    description: method is the method by which the request last reached
                      the host, or may have.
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
                  otherBoot:
                    description: otherBoot says that the host was found running another
                      boot or system. It is then never forced.
                    type: boolean
                  sentTime:
                    description: sentTime is when the request last reached the host,
                      or may have.
                    format: date-time
                    type: string
                  sleepState:
                    description: sleepState is what was asked for. Absent means PowerOff.
                    enum:
                    - PowerOff
                    - Suspend
                    - Hibernate
                    type: string
                  unheard:
                    description: unheard says that nothing showed the host to be there
                      when the request left. Its silence then proves nothing.
                    type: boolean
                  wakeTime:
                    description: |-
                      wakeTime is when the host was first woken, or left to others, afterwards. From then on, its
                      silence no longer shows that it is down.
                    format: date-time
                    type: string
                  warning:
                    description: warning says what went wrong without stopping the
                      shutdown.
                    maxLength: 4096
                    type: string
                type: object
              sshHostKey:
                description: sshHostKey is the public key that the host showed at
                  the last login.
                maxLength: 8192
                type: string
              state:
                description: state is where the host is in its cycle.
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
              stay:
                description: stay says why the host is awake without a Machine.
                properties:
                  reason:
                    description: reason is Idle, Maintenance, Spare, Rollout or Over.
                    enum:
                    - Idle
                    - Maintenance
                    - Spare
                    - Rollout
                    - Over
                    type: string
                  since:
                    description: since is when the kubelet was first seen alive during
                      the stay.
                    format: date-time
                    type: string
                required:
                - reason
                type: object
              ties:
                description: |-
                  ties is what was found to hang on the Node when the host went off. It goes
                  when the host is awake again.
                properties:
                  message:
                    description: message is the message of that condition.
                    maxLength: 10240
                    type: string
                  reason:
                    description: |-
                      reason is why the Node must not be deleted, and absent if nothing forbids
                      that. It is the reason of the host's NodeKept condition.
                    maxLength: 256
                    type: string
                  retryTime:
                    description: retryTime is when to look again, if the reason is
                      TiesUnknown.
                    format: date-time
                    type: string
                  stranded:
                    description: stranded says that the host went off under pods that
                      a drain would have moved.
                    type: boolean
                type: object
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
              vacancy:
                description: vacancy is set while a host in no cluster may be put
                  to sleep.
                properties:
                  bootID:
                    description: bootID is the boot of which that is known. Until
                      it is, the host stays awake.
                    maxLength: 256
                    type: string
                type: object
              veto:
                description: veto is what the host last said against its sleep. Nothing
                  is switched until it says otherwise.
                properties:
                  message:
                    description: message is the message of the host's Ready condition.
                    maxLength: 10240
                    type: string
                  reason:
                    description: reason is the reason of the host's Ready condition.
                    maxLength: 256
                    type: string
                  time:
                    description: time is when the host first turned the request to
                      sleep down.
                    format: date-time
                    type: string
                required:
                - message
                - reason
                - time
                type: object
            type: object
        type: object
    served: true
    storage: true
    subresources: {}
