# What `kubectl get -o yaml` printed of a site that the manager of commit dbcbc13 had run. All four hosts had
# served a Machine and slept; two were woken again. Pod ranges and flannel's annotations were put on the Nodes
# by the test. This is evidence of what users have stored: never edit it to follow the API.
apiVersion: v1
items:
- apiVersion: v1
  kind: Node
  metadata:
    annotations:
      example.com/owner: lab
      flannel.alpha.coreos.com/backend-data: '{"VNI":1,"VtepMAC":"02:00:5e:00:53:02"}'
      flannel.alpha.coreos.com/backend-type: vxlan
      flannel.alpha.coreos.com/kube-subnet-manager: "true"
      flannel.alpha.coreos.com/public-ip: 127.218.183.230
      node.alpha.kubernetes.io/ttl: "0"
      powerhost.cluster.x-k8s.io/labels: powerhost.cluster.x-k8s.io/host=site1-idle
    creationTimestamp: "2026-12-31T09:06:32Z"
    labels:
      beta.kubernetes.io/arch: amd64
      beta.kubernetes.io/os: linux
      example.com/shelf: top
      kubernetes.io/arch: amd64
      kubernetes.io/hostname: site1-idle
      kubernetes.io/os: linux
      powerhost.cluster.x-k8s.io/host: site1-idle
      site: site1
    name: site1-idle
    resourceVersion: "1049"
    uid: 85ee9da5-bd2d-4db1-bd07-22934f3c4c3a
  spec:
    podCIDR: 10.244.202.0/24
    podCIDRs:
    - 10.244.202.0/24
    providerID: powerhost://site1/site1-idle
    taints:
    - effect: PreferNoSchedule
      key: example.com/gpu
      value: "yes"
    - effect: NoSchedule
      key: powerhost.cluster.x-k8s.io/unclaimed
  status:
    addresses:
    - address: 127.218.183.230
      type: InternalIP
    - address: site1-idle
      type: Hostname
    allocatable:
      cpu: "4"
      memory: 8Gi
      pods: "110"
    capacity:
      cpu: "4"
      memory: 8Gi
      pods: "110"
    conditions:
    - lastHeartbeatTime: "2026-12-31T09:06:34Z"
      lastTransitionTime: "2026-12-31T09:06:34Z"
      reason: KubeletHasSufficientMemory
      status: "False"
      type: MemoryPressure
    - lastHeartbeatTime: "2026-12-31T09:06:34Z"
      lastTransitionTime: "2026-12-31T09:06:34Z"
      reason: KubeletHasNoDiskPressure
      status: "False"
      type: DiskPressure
    - lastHeartbeatTime: "2026-12-31T09:06:34Z"
      lastTransitionTime: "2026-12-31T09:06:34Z"
      reason: KubeletHasSufficientPID
      status: "False"
      type: PIDPressure
    - lastHeartbeatTime: "2026-12-31T09:06:34Z"
      lastTransitionTime: "2026-12-31T09:06:34Z"
      message: kubelet is posting ready status
      reason: KubeletReady
      status: "True"
      type: Ready
    daemonEndpoints:
      kubeletEndpoint:
        Port: 0
    nodeInfo:
      architecture: amd64
      bootID: 9b7e33cc-245f-4a78-b964-be3b0c65af8b
      containerRuntimeVersion: ""
      kernelVersion: ""
      kubeProxyVersion: ""
      kubeletVersion: v1.34.3
      machineID: ""
      operatingSystem: linux
      osImage: Simulated host
      systemUUID: ""
- apiVersion: v1
  kind: Node
  metadata:
    annotations:
      example.com/owner: lab
      flannel.alpha.coreos.com/backend-data: '{"VNI":1,"VtepMAC":"02:00:5e:00:53:04"}'
      flannel.alpha.coreos.com/backend-type: vxlan
      flannel.alpha.coreos.com/kube-subnet-manager: "true"
      flannel.alpha.coreos.com/public-ip: 127.160.213.130
      node.alpha.kubernetes.io/ttl: "0"
      powerhost.cluster.x-k8s.io/labels: powerhost.cluster.x-k8s.io/host=site1-kept
    creationTimestamp: "2026-12-31T09:05:49Z"
    labels:
      beta.kubernetes.io/arch: amd64
      beta.kubernetes.io/os: linux
      example.com/shelf: top
      kubernetes.io/arch: amd64
      kubernetes.io/hostname: site1-kept
      kubernetes.io/os: linux
      node.kubernetes.io/exclude-disruption: powerhost
      powerhost.cluster.x-k8s.io/host: site1-kept
      site: site1
    name: site1-kept
    resourceVersion: "1117"
    uid: ee6e47cc-92e9-418f-ad46-039ef7061d7b
  spec:
    podCIDR: 10.244.204.0/24
    podCIDRs:
    - 10.244.204.0/24
    providerID: powerhost://site1/site1-kept
    taints:
    - effect: PreferNoSchedule
      key: example.com/gpu
      value: "yes"
    - effect: NoSchedule
      key: powerhost.cluster.x-k8s.io/unclaimed
    - effect: NoSchedule
      key: ToBeDeletedByClusterAutoscaler
      value: "1798707964"
    - effect: NoSchedule
      key: node.kubernetes.io/unreachable
      timeAdded: "2026-12-31T09:07:25Z"
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      timeAdded: "2026-12-31T09:07:25Z"
  status:
    addresses:
    - address: 127.160.213.130
      type: InternalIP
    - address: site1-kept
      type: Hostname
    allocatable:
      cpu: "4"
      memory: 8Gi
      pods: "110"
    capacity:
      cpu: "4"
      memory: 8Gi
      pods: "110"
    conditions:
    - lastHeartbeatTime: "2026-12-31T09:05:49Z"
      lastTransitionTime: "2026-12-31T09:07:25Z"
      message: Kubelet stopped posting node status.
      reason: NodeStatusUnknown
      status: Unknown
      type: MemoryPressure
    - lastHeartbeatTime: "2026-12-31T09:05:49Z"
      lastTransitionTime: "2026-12-31T09:07:25Z"
      message: Kubelet stopped posting node status.
      reason: NodeStatusUnknown
      status: Unknown
      type: DiskPressure
    - lastHeartbeatTime: "2026-12-31T09:05:49Z"
      lastTransitionTime: "2026-12-31T09:07:25Z"
      message: Kubelet stopped posting node status.
      reason: NodeStatusUnknown
      status: Unknown
      type: PIDPressure
    - lastHeartbeatTime: "2026-12-31T09:05:49Z"
      lastTransitionTime: "2026-12-31T09:07:25Z"
      message: Kubelet stopped posting node status.
      reason: NodeStatusUnknown
      status: Unknown
      type: Ready
    - lastHeartbeatTime: "2026-12-31T09:06:04Z"
      lastTransitionTime: "2026-12-31T09:06:04Z"
      message: The host is asleep until a Machine claims it.
      reason: PowerHostAsleep
      status: "True"
      type: Suspended
    daemonEndpoints:
      kubeletEndpoint:
        Port: 0
    nodeInfo:
      architecture: amd64
      bootID: 862b821d-b506-4c04-974c-13b9218a548d
      containerRuntimeVersion: ""
      kernelVersion: ""
      kubeProxyVersion: ""
      kubeletVersion: v1.34.3
      machineID: ""
      operatingSystem: linux
      osImage: Simulated host
      systemUUID: ""
- apiVersion: v1
  kind: Node
  metadata:
    annotations:
      cluster.x-k8s.io/annotations-from-machine: ""
      cluster.x-k8s.io/cluster-name: home
      cluster.x-k8s.io/cluster-namespace: site1
      cluster.x-k8s.io/labels-from-machine: ""
      cluster.x-k8s.io/machine: workers-j887j-wwnhq
      cluster.x-k8s.io/owner-kind: MachineSet
      cluster.x-k8s.io/owner-name: workers-j887j
      example.com/owner: lab
      flannel.alpha.coreos.com/backend-data: '{"VNI":1,"VtepMAC":"02:00:5e:00:53:01"}'
      flannel.alpha.coreos.com/backend-type: vxlan
      flannel.alpha.coreos.com/kube-subnet-manager: "true"
      flannel.alpha.coreos.com/public-ip: 127.142.125.53
      node.alpha.kubernetes.io/ttl: "0"
      powerhost.cluster.x-k8s.io/labels: powerhost.cluster.x-k8s.io/host=site1-serving
    creationTimestamp: "2026-12-31T09:06:30Z"
    labels:
      beta.kubernetes.io/arch: amd64
      beta.kubernetes.io/os: linux
      example.com/shelf: top
      kubernetes.io/arch: amd64
      kubernetes.io/hostname: site1-serving
      kubernetes.io/os: linux
      powerhost.cluster.x-k8s.io/host: site1-serving
      site: site1
    name: site1-serving
    resourceVersion: "1048"
    uid: ca784c4c-b2e4-4fd3-91a2-e0184ec8c1c5
  spec:
    podCIDR: 10.244.201.0/24
    podCIDRs:
    - 10.244.201.0/24
    providerID: powerhost://site1/site1-serving
    taints:
    - effect: PreferNoSchedule
      key: example.com/gpu
      value: "yes"
  status:
    addresses:
    - address: 127.142.125.53
      type: InternalIP
    - address: site1-serving
      type: Hostname
    allocatable:
      cpu: "4"
      memory: 8Gi
      pods: "110"
    capacity:
      cpu: "4"
      memory: 8Gi
      pods: "110"
    conditions:
    - lastHeartbeatTime: "2026-12-31T09:06:31Z"
      lastTransitionTime: "2026-12-31T09:06:31Z"
      reason: KubeletHasSufficientMemory
      status: "False"
      type: MemoryPressure
    - lastHeartbeatTime: "2026-12-31T09:06:31Z"
      lastTransitionTime: "2026-12-31T09:06:31Z"
      reason: KubeletHasNoDiskPressure
      status: "False"
      type: DiskPressure
    - lastHeartbeatTime: "2026-12-31T09:06:31Z"
      lastTransitionTime: "2026-12-31T09:06:31Z"
      reason: KubeletHasSufficientPID
      status: "False"
      type: PIDPressure
    - lastHeartbeatTime: "2026-12-31T09:06:31Z"
      lastTransitionTime: "2026-12-31T09:06:31Z"
      message: kubelet is posting ready status
      reason: KubeletReady
      status: "True"
      type: Ready
    daemonEndpoints:
      kubeletEndpoint:
        Port: 0
    nodeInfo:
      architecture: amd64
      bootID: e9a40221-4be3-4c5f-a105-f6b09310a18a
      containerRuntimeVersion: ""
      kernelVersion: ""
      kubeProxyVersion: ""
      kubeletVersion: v1.34.3
      machineID: ""
      operatingSystem: linux
      osImage: Simulated host
      systemUUID: ""
- apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
  kind: PowerHost
  metadata:
    creationTimestamp: "2026-12-31T09:05:40Z"
    finalizers:
    - powerhost.cluster.x-k8s.io/release
    generation: 1
    labels:
      pool: workers
    name: site1-deleted
    namespace: site1
    resourceVersion: "926"
    uid: 093e941d-b8bb-45a5-8107-b67a8f57efe0
  spec:
    address: 127.86.148.195
    clusterName: home
    power:
      ssh:
        credentialsRef:
          name: ssh
        port: 21506
      wakeOnLAN:
        broadcastAddress: 127.86.148.195
        macAddress: 02:8d:b9:56:94:c3
        port: 59511
    watts:
      asleep: "5"
      idle: "95"
  status:
    clusterName: home
    conditions:
    - lastTransitionTime: "2026-12-31T09:05:45Z"
      message: The host is asleep.
      observedGeneration: 1
      reason: Asleep
      status: "True"
      type: Ready
    - lastTransitionTime: "2026-12-31T09:06:06Z"
      message: ""
      observedGeneration: 1
      reason: Claimable
      status: "True"
      type: Claimable
    - lastTransitionTime: "2026-12-31T09:05:51Z"
      message: ""
      observedGeneration: 1
      reason: KubeletValid
      status: "True"
      type: KubeletValid
    - lastTransitionTime: "2026-12-31T09:05:45Z"
      message: ""
      observedGeneration: 1
      reason: NotPaused
      status: "False"
      type: Paused
    kubelet:
      certificateExpiry: "2027-12-31T09:05:40Z"
      version: v1.34.3
    mode: Auto
    power:
      sleepMethod: ssh
      wakeMethod: wakeOnLAN
    savings:
      asleepSeconds: 2
      declaredJoules: 180
      since: "2026-12-31T09:06:04Z"
      source: Declared
      watts: "90"
    state: Asleep
    stateSince: "2026-12-31T09:06:04Z"
    timings:
      sleepSeconds: 5
      wakeSeconds:
      - 2
- apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
  kind: PowerHost
  metadata:
    creationTimestamp: "2026-12-31T09:05:40Z"
    finalizers:
    - powerhost.cluster.x-k8s.io/release
    generation: 1
    labels:
      pool: workers
    name: site1-idle
    namespace: site1
    resourceVersion: "1050"
    uid: 37fa4c80-bd5e-4814-8b3f-37ae061989ca
  spec:
    address: 127.218.183.230
    clusterName: home
    power:
      ssh:
        credentialsRef:
          name: ssh
        port: 24203
      wakeOnLAN:
        broadcastAddress: 127.218.183.230
        macAddress: 02:64:6f:da:b7:e6
        port: 37416
    timeouts:
      idleSeconds: 0
    watts:
      asleep: "5"
      idle: "95"
  status:
    clusterName: home
    conditions:
    - lastTransitionTime: "2026-12-31T09:05:45Z"
      message: No Machine has claimed the host. Its Node takes no new pods.
      observedGeneration: 1
      reason: Idle
      status: "True"
      type: Ready
    - lastTransitionTime: "2026-12-31T09:06:04Z"
      message: ""
      observedGeneration: 1
      reason: Claimable
      status: "True"
      type: Claimable
    - lastTransitionTime: "2026-12-31T09:05:52Z"
      message: ""
      observedGeneration: 1
      reason: KubeletValid
      status: "True"
      type: KubeletValid
    - lastTransitionTime: "2026-12-31T09:05:45Z"
      message: ""
      observedGeneration: 1
      reason: NotPaused
      status: "False"
      type: Paused
    kubelet:
      certificateExpiry: "2027-12-31T09:05:40Z"
      version: v1.34.3
    mode: Auto
    power:
      sleepMethod: ssh
      wakeMethod: wakeOnLAN
    savings:
      asleepSeconds: 33
      declaredJoules: 2970
      source: Declared
      watts: "90"
    state: Awake
    stateSince: "2026-12-31T09:06:34Z"
    timings:
      sleepSeconds: 4
      wakeSeconds:
      - 3
      - 2
- apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
  kind: PowerHost
  metadata:
    creationTimestamp: "2026-12-31T09:05:40Z"
    finalizers:
    - powerhost.cluster.x-k8s.io/release
    generation: 1
    labels:
      pool: workers
    name: site1-kept
    namespace: site1
    resourceVersion: "944"
    uid: 7aa1d1b1-e0d7-434f-a411-c090a1f3c4b8
  spec:
    address: 127.160.213.130
    clusterName: home
    nodePolicy: Keep
    power:
      ssh:
        credentialsRef:
          name: ssh
        port: 20621
      wakeOnLAN:
        broadcastAddress: 127.160.213.130
        macAddress: 02:df:2e:a0:d5:82
        port: 33646
    watts:
      asleep: "5"
      idle: "95"
  status:
    clusterName: home
    conditions:
    - lastTransitionTime: "2026-12-31T09:05:45Z"
      message: The host is asleep.
      observedGeneration: 1
      reason: Asleep
      status: "True"
      type: Ready
    - lastTransitionTime: "2026-12-31T09:06:17Z"
      message: ""
      observedGeneration: 1
      reason: Claimable
      status: "True"
      type: Claimable
    - lastTransitionTime: "2026-12-31T09:05:51Z"
      message: ""
      observedGeneration: 1
      reason: KubeletValid
      status: "True"
      type: KubeletValid
    - lastTransitionTime: "2026-12-31T09:05:45Z"
      message: ""
      observedGeneration: 1
      reason: NotPaused
      status: "False"
      type: Paused
    kubelet:
      certificateExpiry: "2027-12-31T09:05:40Z"
      version: v1.34.3
    mode: Auto
    power:
      sleepMethod: ssh
      wakeMethod: wakeOnLAN
    savings:
      asleepSeconds: 3
      declaredJoules: 270
      since: "2026-12-31T09:06:04Z"
      source: Declared
      watts: "90"
    state: Asleep
    stateSince: "2026-12-31T09:06:04Z"
    timings:
      sleepSeconds: 5
      wakeSeconds:
      - 2
- apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
  kind: PowerHost
  metadata:
    creationTimestamp: "2026-12-31T09:05:40Z"
    finalizers:
    - powerhost.cluster.x-k8s.io/release
    generation: 1
    labels:
      pool: workers
    name: site1-serving
    namespace: site1
    resourceVersion: "1008"
    uid: da20c052-e3fc-4f94-8294-d3b122922e03
  spec:
    address: 127.142.125.53
    clusterName: home
    power:
      ssh:
        credentialsRef:
          name: ssh
        port: 23678
      wakeOnLAN:
        broadcastAddress: 127.142.125.53
        macAddress: 02:b3:bb:8e:7d:35
        port: 49039
    priority: 1
    watts:
      asleep: "5"
      idle: "95"
  status:
    clusterName: home
    conditions:
    - lastTransitionTime: "2026-12-31T09:05:45Z"
      message: The host is awake for Machine workers-j887j-wwnhq.
      observedGeneration: 1
      reason: Awake
      status: "True"
      type: Ready
    - lastTransitionTime: "2026-12-31T09:06:30Z"
      message: Machine workers-j887j-wwnhq has the host.
      observedGeneration: 1
      reason: Claimed
      status: "False"
      type: Claimable
    - lastTransitionTime: "2026-12-31T09:05:50Z"
      message: ""
      observedGeneration: 1
      reason: KubeletValid
      status: "True"
      type: KubeletValid
    - lastTransitionTime: "2026-12-31T09:05:45Z"
      message: ""
      observedGeneration: 1
      reason: NotPaused
      status: "False"
      type: Paused
    kubelet:
      certificateExpiry: "2027-12-31T09:05:40Z"
      version: v1.34.3
    machineName: workers-j887j-wwnhq
    mode: Auto
    power:
      sleepMethod: ssh
      wakeMethod: wakeOnLAN
    savings:
      asleepSeconds: 28
      declaredJoules: 2520
      source: Declared
      watts: "90"
    state: Awake
    stateSince: "2026-12-31T09:06:31Z"
    timings:
      sleepSeconds: 5
      wakeSeconds:
      - 3
      - 2
- apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
  kind: PowerHostRecord
  metadata:
    creationTimestamp: "2026-12-31T09:05:45Z"
    finalizers:
    - powerhost.cluster.x-k8s.io/release
    generation: 17
    labels:
      powerhost.cluster.x-k8s.io/cluster: home
    name: site1-deleted
    namespace: site1
    ownerReferences:
    - apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
      blockOwnerDeletion: false
      controller: true
      kind: PowerHost
      name: site1-deleted
      uid: 093e941d-b8bb-45a5-8107-b67a8f57efe0
    resourceVersion: "924"
    uid: 0cf6d23b-2bab-403f-b610-77f677807f92
  spec:
    asleepSince: "2026-12-31T09:06:04.139473Z"
    certificateExpiry: "2027-12-31T09:05:40Z"
    managedSince: "2026-12-31T09:05:47.733878Z"
    node:
      absentSince: "2026-12-31T09:06:05.477827Z"
      addresses:
      - address: 127.86.148.195
        type: InternalIP
      - address: site1-deleted
        type: Hostname
      allocatable:
        cpu: "4"
        memory: 8Gi
        pods: "110"
      annotations:
        example.com/owner: lab
        flannel.alpha.coreos.com/backend-data: '{"VNI":1,"VtepMAC":"02:00:5e:00:53:03"}'
        flannel.alpha.coreos.com/backend-type: vxlan
        flannel.alpha.coreos.com/kube-subnet-manager: "true"
        flannel.alpha.coreos.com/public-ip: 127.86.148.195
      kubeletVersion: v1.34.3
      labels:
        beta.kubernetes.io/arch: amd64
        beta.kubernetes.io/os: linux
        example.com/shelf: top
        kubernetes.io/arch: amd64
        kubernetes.io/hostname: site1-deleted
        kubernetes.io/os: linux
        site: site1
      nodeInfo:
        architecture: amd64
        operatingSystem: linux
      providerID: powerhost://site1/site1-deleted
      taints:
      - effect: PreferNoSchedule
        key: example.com/gpu
        value: "yes"
      uid: 59a5c635-4fcd-4006-a290-7b7a0d9f87a6
    savings:
      asleepSeconds: 2
      declaredJoules: 180
      since: "2026-12-31T09:06:04Z"
      source: Declared
      watts: "90"
    shutdown:
      bootID: a333beb8-5348-480f-abac-7b45f4ced0be
      method: ssh
      sentTime: "2026-12-31T09:06:02.282530Z"
    sshHostKey: ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIHjXdjx0e0A3TaUSVnJ0D/GAx7VQpOOvYTeFBSQ6LzGv
    state: Asleep
    stateSince: "2026-12-31T09:06:04.139473Z"
    timings:
      sleepSeconds: 5
      wakeSeconds:
      - 2
- apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
  kind: PowerHostRecord
  metadata:
    creationTimestamp: "2026-12-31T09:05:45Z"
    finalizers:
    - powerhost.cluster.x-k8s.io/release
    generation: 20
    labels:
      powerhost.cluster.x-k8s.io/cluster: home
    name: site1-idle
    namespace: site1
    ownerReferences:
    - apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
      blockOwnerDeletion: false
      controller: true
      kind: PowerHost
      name: site1-idle
      uid: 37fa4c80-bd5e-4814-8b3f-37ae061989ca
    resourceVersion: "1047"
    uid: d5dea90c-d92b-4fbf-9bc5-1ea72f1c5fe9
  spec:
    certificateExpiry: "2027-12-31T09:05:40Z"
    managedSince: "2026-12-31T09:05:48.046269Z"
    node:
      addresses:
      - address: 127.218.183.230
        type: InternalIP
      - address: site1-idle
        type: Hostname
      allocatable:
        cpu: "4"
        memory: 8Gi
        pods: "110"
      annotations:
        example.com/owner: lab
        flannel.alpha.coreos.com/backend-data: '{"VNI":1,"VtepMAC":"02:00:5e:00:53:02"}'
        flannel.alpha.coreos.com/backend-type: vxlan
        flannel.alpha.coreos.com/kube-subnet-manager: "true"
        flannel.alpha.coreos.com/public-ip: 127.218.183.230
      kubeletVersion: v1.34.3
      labels:
        beta.kubernetes.io/arch: amd64
        beta.kubernetes.io/os: linux
        example.com/shelf: top
        kubernetes.io/arch: amd64
        kubernetes.io/hostname: site1-idle
        kubernetes.io/os: linux
        site: site1
      nodeInfo:
        architecture: amd64
        operatingSystem: linux
      providerID: powerhost://site1/site1-idle
      taints:
      - effect: PreferNoSchedule
        key: example.com/gpu
        value: "yes"
      uid: 85ee9da5-bd2d-4db1-bd07-22934f3c4c3a
    savings:
      asleepSeconds: 33
      declaredJoules: 2970
      source: Declared
      watts: "90"
    sshHostKey: ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIGh/3mwPt9dq0F58MVji+lV0KgVht1kyxOU5pcH6K79t
    state: Awake
    stateSince: "2026-12-31T09:06:34.069629Z"
    stay:
      reason: Idle
      since: "2026-12-31T09:06:34.321292Z"
    timings:
      sleepSeconds: 4
      wakeSeconds:
      - 3
      - 2
- apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
  kind: PowerHostRecord
  metadata:
    creationTimestamp: "2026-12-31T09:05:45Z"
    finalizers:
    - powerhost.cluster.x-k8s.io/release
    generation: 17
    labels:
      powerhost.cluster.x-k8s.io/cluster: home
    name: site1-kept
    namespace: site1
    ownerReferences:
    - apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
      blockOwnerDeletion: false
      controller: true
      kind: PowerHost
      name: site1-kept
      uid: 7aa1d1b1-e0d7-434f-a411-c090a1f3c4b8
    resourceVersion: "1014"
    uid: d50cd096-0cd3-4dc5-844f-b781aadf811c
  spec:
    asleepSince: "2026-12-31T09:06:04.830788Z"
    certificateExpiry: "2027-12-31T09:05:40Z"
    managedSince: "2026-12-31T09:05:48.123448Z"
    node:
      addresses:
      - address: 127.160.213.130
        type: InternalIP
      - address: site1-kept
        type: Hostname
      allocatable:
        cpu: "4"
        memory: 8Gi
        pods: "110"
      annotations:
        example.com/owner: lab
        flannel.alpha.coreos.com/backend-data: '{"VNI":1,"VtepMAC":"02:00:5e:00:53:04"}'
        flannel.alpha.coreos.com/backend-type: vxlan
        flannel.alpha.coreos.com/kube-subnet-manager: "true"
        flannel.alpha.coreos.com/public-ip: 127.160.213.130
      kubeletVersion: v1.34.3
      labels:
        beta.kubernetes.io/arch: amd64
        beta.kubernetes.io/os: linux
        example.com/shelf: top
        kubernetes.io/arch: amd64
        kubernetes.io/hostname: site1-kept
        kubernetes.io/os: linux
        site: site1
      nodeInfo:
        architecture: amd64
        operatingSystem: linux
      providerID: powerhost://site1/site1-kept
      taints:
      - effect: PreferNoSchedule
        key: example.com/gpu
        value: "yes"
      uid: ee6e47cc-92e9-418f-ad46-039ef7061d7b
    savings:
      asleepSeconds: 3
      declaredJoules: 270
      since: "2026-12-31T09:06:04Z"
      source: Declared
      watts: "90"
    shutdown:
      bootID: 862b821d-b506-4c04-974c-13b9218a548d
      method: ssh
      sentTime: "2026-12-31T09:06:02.862359Z"
    sshHostKey: ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIMy+G6lxNXMdDGMFBSqlvYZImD+1p+DOp0eoKXn0ycy/
    state: Asleep
    stateSince: "2026-12-31T09:06:04.830788Z"
    timings:
      sleepSeconds: 5
      wakeSeconds:
      - 2
- apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
  kind: PowerHostRecord
  metadata:
    creationTimestamp: "2026-12-31T09:05:45Z"
    finalizers:
    - powerhost.cluster.x-k8s.io/release
    generation: 20
    labels:
      powerhost.cluster.x-k8s.io/cluster: home
    name: site1-serving
    namespace: site1
    ownerReferences:
    - apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
      blockOwnerDeletion: false
      controller: true
      kind: PowerHost
      name: site1-serving
      uid: da20c052-e3fc-4f94-8294-d3b122922e03
    resourceVersion: "1003"
    uid: 2cabbd4f-db19-4a3d-a117-822a5dcc81b5
  spec:
    certificateExpiry: "2027-12-31T09:05:40Z"
    claim:
      clusterName: home
      machineName: workers-j887j-wwnhq
      powerMachineName: workers-j887j-wwnhq
      providerID: powerhost://site1/site1-serving
      since: "2026-12-31T09:06:31.358427Z"
      stage: Provisioned
    managedSince: "2026-12-31T09:05:47.318864Z"
    node:
      addresses:
      - address: 127.142.125.53
        type: InternalIP
      - address: site1-serving
        type: Hostname
      allocatable:
        cpu: "4"
        memory: 8Gi
        pods: "110"
      annotations:
        example.com/owner: lab
        flannel.alpha.coreos.com/backend-data: '{"VNI":1,"VtepMAC":"02:00:5e:00:53:01"}'
        flannel.alpha.coreos.com/backend-type: vxlan
        flannel.alpha.coreos.com/kube-subnet-manager: "true"
        flannel.alpha.coreos.com/public-ip: 127.142.125.53
      kubeletVersion: v1.34.3
      labels:
        beta.kubernetes.io/arch: amd64
        beta.kubernetes.io/os: linux
        example.com/shelf: top
        kubernetes.io/arch: amd64
        kubernetes.io/hostname: site1-serving
        kubernetes.io/os: linux
        site: site1
      nodeInfo:
        architecture: amd64
        operatingSystem: linux
      providerID: powerhost://site1/site1-serving
      taints:
      - effect: PreferNoSchedule
        key: example.com/gpu
        value: "yes"
      uid: ca784c4c-b2e4-4fd3-91a2-e0184ec8c1c5
    savings:
      asleepSeconds: 28
      declaredJoules: 2520
      source: Declared
      watts: "90"
    sshHostKey: ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIBVEyoFtpa9Au2XzZKgHsCY0AMrzDaOjwBTMQrx+EGht
    state: Awake
    stateSince: "2026-12-31T09:06:31.250103Z"
    timings:
      sleepSeconds: 5
      wakeSeconds:
      - 3
      - 2
- apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
  kind: PowerMachineTemplate
  metadata:
    creationTimestamp: "2026-12-31T09:05:40Z"
    generation: 1
    name: workers
    namespace: site1
    ownerReferences:
    - apiVersion: cluster.x-k8s.io/v1beta2
      kind: Cluster
      name: home
      uid: 8d8a88e8-3a3d-4ae5-9d82-ccba6af3d086
    resourceVersion: "591"
    uid: 20cf06f0-3cd3-4657-895d-c2ef59096ce4
  spec:
    template:
      spec:
        hostSelector:
          matchLabels:
            pool: workers
  status:
    capacity:
      cpu: "4"
      memory: 8Gi
      pods: "110"
    conditions:
    - lastTransitionTime: "2026-12-31T09:05:50Z"
      message: ""
      observedGeneration: 1
      reason: CapacityKnown
      status: "True"
      type: CapacityKnown
    - lastTransitionTime: "2026-12-31T09:05:40Z"
      message: ""
      observedGeneration: 1
      reason: HostsAlike
      status: "True"
      type: HostsAlike
    nodeInfo:
      architecture: amd64
      operatingSystem: linux
- apiVersion: cluster.x-k8s.io/v1beta2
  kind: MachineDeployment
  metadata:
    annotations:
      machinedeployment.clusters.x-k8s.io/revision: "1"
    creationTimestamp: "2026-12-31T09:05:41Z"
    finalizers:
    - cluster.x-k8s.io/machinedeployment
    generation: 3
    labels:
      cluster.x-k8s.io/cluster-name: home
    name: workers
    namespace: site1
    ownerReferences:
    - apiVersion: cluster.x-k8s.io/v1beta2
      kind: Cluster
      name: home
      uid: 8d8a88e8-3a3d-4ae5-9d82-ccba6af3d086
    resourceVersion: "1054"
    uid: 139c64b4-72a0-440e-999d-525c84935594
  spec:
    clusterName: home
    replicas: 1
    rollout:
      strategy:
        rollingUpdate:
          maxSurge: 1
          maxUnavailable: 0
        type: RollingUpdate
    selector:
      matchLabels:
        cluster.x-k8s.io/cluster-name: home
        cluster.x-k8s.io/deployment-name: workers
    template:
      metadata:
        labels:
          cluster.x-k8s.io/cluster-name: home
          cluster.x-k8s.io/deployment-name: workers
      spec:
        bootstrap:
          dataSecretName: ""
        clusterName: home
        infrastructureRef:
          apiGroup: infrastructure.cluster.x-k8s.io
          kind: PowerMachineTemplate
          name: workers
  status:
    availableReplicas: 1
    conditions:
    - lastTransitionTime: "2026-12-31T09:06:34Z"
      message: ""
      observedGeneration: 3
      reason: Available
      status: "True"
      type: Available
    - lastTransitionTime: "2026-12-31T09:06:33Z"
      message: |-
        Rolling out 1 not up-to-date replicas
        * Node.status.nodeInfo.kubeletVersion v1.34.3,  required
      observedGeneration: 3
      reason: RollingOut
      status: "True"
      type: RollingOut
    - lastTransitionTime: "2026-12-31T09:05:43Z"
      message: ""
      observedGeneration: 3
      reason: NotRemediating
      status: "False"
      type: Remediating
    - lastTransitionTime: "2026-12-31T09:06:18Z"
      message: ""
      observedGeneration: 3
      reason: NotScalingDown
      status: "False"
      type: ScalingDown
    - lastTransitionTime: "2026-12-31T09:06:30Z"
      message: ""
      observedGeneration: 3
      reason: NotScalingUp
      status: "False"
      type: ScalingUp
    - lastTransitionTime: "2026-12-31T09:06:33Z"
      message: ""
      observedGeneration: 3
      reason: Ready
      status: "True"
      type: MachinesReady
    - lastTransitionTime: "2026-12-31T09:06:33Z"
      message: |-
        * Machine workers-j887j-wwnhq:
          * Node.status.nodeInfo.kubeletVersion v1.34.3,  required
      observedGeneration: 3
      reason: NotUpToDate
      status: "False"
      type: MachinesUpToDate
    - lastTransitionTime: "2026-12-31T09:05:42Z"
      message: ""
      observedGeneration: 3
      reason: NotPaused
      status: "False"
      type: Paused
    - lastTransitionTime: "2026-12-31T09:05:43Z"
      message: ""
      observedGeneration: 3
      reason: NotDeleting
      status: "False"
      type: Deleting
    deprecated:
      v1beta1:
        availableReplicas: 1
        conditions:
        - lastTransitionTime: "2026-12-31T09:06:33Z"
          status: "True"
          type: Ready
        - lastTransitionTime: "2026-12-31T09:06:33Z"
          status: "True"
          type: Available
        - lastTransitionTime: "2026-12-31T09:06:33Z"
          status: "True"
          type: MachineSetReady
        readyReplicas: 1
        unavailableReplicas: 0
        updatedReplicas: 1
    observedGeneration: 3
    phase: Running
    readyReplicas: 1
    replicas: 1
    selector: cluster.x-k8s.io/cluster-name=home,cluster.x-k8s.io/deployment-name=workers
    upToDateReplicas: 0
    versions:
    - replicas: 1
      version: v1.34.3
- apiVersion: cluster.x-k8s.io/v1beta2
  kind: MachineSet
  metadata:
    annotations:
      cluster.x-k8s.io/disable-machine-create: "false"
      machinedeployment.clusters.x-k8s.io/desired-replicas: "1"
      machinedeployment.clusters.x-k8s.io/max-replicas: "2"
      machinedeployment.clusters.x-k8s.io/revision: "1"
    creationTimestamp: "2026-12-31T09:05:43Z"
    finalizers:
    - cluster.x-k8s.io/machineset
    generation: 3
    labels:
      cluster.x-k8s.io/cluster-name: home
      cluster.x-k8s.io/deployment-name: workers
      machine-template-hash: 3500249249-j887j
    name: workers-j887j
    namespace: site1
    ownerReferences:
    - apiVersion: cluster.x-k8s.io/v1beta2
      blockOwnerDeletion: true
      controller: true
      kind: MachineDeployment
      name: workers
      uid: 139c64b4-72a0-440e-999d-525c84935594
    resourceVersion: "1036"
    uid: dd3aae67-c20c-4e2e-91a3-79db43127888
  spec:
    clusterName: home
    replicas: 1
    selector:
      matchLabels:
        cluster.x-k8s.io/cluster-name: home
        cluster.x-k8s.io/deployment-name: workers
        machine-template-hash: 3500249249-j887j
    template:
      metadata:
        labels:
          cluster.x-k8s.io/cluster-name: home
          cluster.x-k8s.io/deployment-name: workers
          machine-template-hash: 3500249249-j887j
      spec:
        bootstrap:
          dataSecretName: ""
        clusterName: home
        infrastructureRef:
          apiGroup: infrastructure.cluster.x-k8s.io
          kind: PowerMachineTemplate
          name: workers
  status:
    availableReplicas: 1
    conditions:
    - lastTransitionTime: "2026-12-31T09:05:46Z"
      message: ""
      observedGeneration: 3
      reason: NotRemediating
      status: "False"
      type: Remediating
    - lastTransitionTime: "2026-12-31T09:06:18Z"
      message: ""
      observedGeneration: 3
      reason: NotScalingDown
      status: "False"
      type: ScalingDown
    - lastTransitionTime: "2026-12-31T09:06:29Z"
      message: ""
      observedGeneration: 3
      reason: NotScalingUp
      status: "False"
      type: ScalingUp
    - lastTransitionTime: "2026-12-31T09:06:33Z"
      message: ""
      observedGeneration: 3
      reason: Ready
      status: "True"
      type: MachinesReady
    - lastTransitionTime: "2026-12-31T09:06:33Z"
      message: |-
        * Machine workers-j887j-wwnhq:
          * Node.status.nodeInfo.kubeletVersion v1.34.3,  required
      observedGeneration: 3
      reason: NotUpToDate
      status: "False"
      type: MachinesUpToDate
    - lastTransitionTime: "2026-12-31T09:05:44Z"
      message: ""
      observedGeneration: 3
      reason: NotPaused
      status: "False"
      type: Paused
    - lastTransitionTime: "2026-12-31T09:05:46Z"
      message: ""
      observedGeneration: 3
      reason: NotDeleting
      status: "False"
      type: Deleting
    deprecated:
      v1beta1:
        availableReplicas: 1
        conditions:
        - lastTransitionTime: "2026-12-31T09:06:33Z"
          status: "True"
          type: Ready
        - lastTransitionTime: "2026-12-31T09:05:49Z"
          status: "True"
          type: MachinesCreated
        - lastTransitionTime: "2026-12-31T09:06:33Z"
          status: "True"
          type: MachinesReady
        - lastTransitionTime: "2026-12-31T09:06:33Z"
          status: "True"
          type: Resized
        fullyLabeledReplicas: 1
        readyReplicas: 1
    observedGeneration: 3
    readyReplicas: 1
    replicas: 1
    selector: cluster.x-k8s.io/cluster-name=home,cluster.x-k8s.io/deployment-name=workers,machine-template-hash=3500249249-j887j
    upToDateReplicas: 0
    versions:
    - replicas: 1
      version: v1.34.3
- apiVersion: cluster.x-k8s.io/v1beta2
  kind: Machine
  metadata:
    creationTimestamp: "2026-12-31T09:06:28Z"
    finalizers:
    - machine.cluster.x-k8s.io
    generation: 2
    labels:
      cluster.x-k8s.io/cluster-name: home
      cluster.x-k8s.io/deployment-name: workers
      cluster.x-k8s.io/set-name: workers-j887j
      machine-template-hash: 3500249249-j887j
    name: workers-j887j-wwnhq
    namespace: site1
    ownerReferences:
    - apiVersion: cluster.x-k8s.io/v1beta2
      blockOwnerDeletion: true
      controller: true
      kind: MachineSet
      name: workers-j887j
      uid: dd3aae67-c20c-4e2e-91a3-79db43127888
    resourceVersion: "1038"
    uid: 3e36dd29-e292-487a-9297-c3ade3190e6a
  spec:
    bootstrap:
      dataSecretName: ""
    clusterName: home
    deletion:
      nodeDeletionTimeoutSeconds: 10
    infrastructureRef:
      apiGroup: infrastructure.cluster.x-k8s.io
      kind: PowerMachine
      name: workers-j887j-wwnhq
    providerID: powerhost://site1/site1-serving
  status:
    addresses:
    - address: 127.142.125.53
      type: InternalIP
    - address: site1-serving
      type: Hostname
    conditions:
    - lastTransitionTime: "2026-12-31T09:06:32Z"
      message: ""
      observedGeneration: 2
      reason: Available
      status: "True"
      type: Available
    - lastTransitionTime: "2026-12-31T09:06:32Z"
      message: ""
      observedGeneration: 2
      reason: Ready
      status: "True"
      type: Ready
    - lastTransitionTime: "2026-12-31T09:06:32Z"
      message: '* Node.status.nodeInfo.kubeletVersion v1.34.3,  required'
      observedGeneration: 2
      reason: Updating
      status: "False"
      type: UpToDate
    - lastTransitionTime: "2026-12-31T09:06:29Z"
      message: ""
      observedGeneration: 2
      reason: DataSecretProvided
      status: "True"
      type: BootstrapConfigReady
    - lastTransitionTime: "2026-12-31T09:06:31Z"
      message: ""
      observedGeneration: 2
      reason: Ready
      status: "True"
      type: InfrastructureReady
    - lastTransitionTime: "2026-12-31T09:06:32Z"
      message: ""
      observedGeneration: 2
      reason: NodeHealthy
      status: "True"
      type: NodeHealthy
    - lastTransitionTime: "2026-12-31T09:06:31Z"
      message: ""
      observedGeneration: 2
      reason: NodeReady
      status: "True"
      type: NodeReady
    - lastTransitionTime: "2026-12-31T09:06:29Z"
      message: ""
      observedGeneration: 2
      reason: NotUpdating
      status: "False"
      type: Updating
    - lastTransitionTime: "2026-12-31T09:06:28Z"
      message: ""
      observedGeneration: 2
      reason: NotPaused
      status: "False"
      type: Paused
    - lastTransitionTime: "2026-12-31T09:06:29Z"
      message: ""
      observedGeneration: 2
      reason: NotDeleting
      status: "False"
      type: Deleting
    deprecated:
      v1beta1:
        conditions:
        - lastTransitionTime: "2026-12-31T09:06:32Z"
          status: "True"
          type: Ready
        - lastTransitionTime: "2026-12-31T09:06:32Z"
          reason: Ready
          status: "True"
          type: InfrastructureReady
        - lastTransitionTime: "2026-12-31T09:06:32Z"
          status: "True"
          type: NodeHealthy
    initialization:
      infrastructureProvisioned: true
    lastUpdated: "2026-12-31T09:06:32Z"
    nodeInfo:
      architecture: amd64
      bootID: e9a40221-4be3-4c5f-a105-f6b09310a18a
      containerRuntimeVersion: ""
      kernelVersion: ""
      kubeProxyVersion: ""
      kubeletVersion: v1.34.3
      machineID: ""
      operatingSystem: linux
      osImage: Simulated host
      systemUUID: ""
    nodeRef:
      name: site1-serving
    observedGeneration: 2
    phase: Running
- apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
  kind: PowerMachine
  metadata:
    annotations:
      cluster.x-k8s.io/cloned-from-groupkind: PowerMachineTemplate.infrastructure.cluster.x-k8s.io
      cluster.x-k8s.io/cloned-from-name: workers
      powerhost.cluster.x-k8s.io/host: site1-serving
    creationTimestamp: "2026-12-31T09:06:28Z"
    finalizers:
    - powerhost.cluster.x-k8s.io/release
    generation: 2
    labels:
      cluster.x-k8s.io/cluster-name: home
      cluster.x-k8s.io/deployment-name: workers
      cluster.x-k8s.io/set-name: workers-j887j
      machine-template-hash: 3500249249-j887j
    name: workers-j887j-wwnhq
    namespace: site1
    ownerReferences:
    - apiVersion: cluster.x-k8s.io/v1beta2
      blockOwnerDeletion: true
      controller: true
      kind: Machine
      name: workers-j887j-wwnhq
      uid: 3e36dd29-e292-487a-9297-c3ade3190e6a
    resourceVersion: "1007"
    uid: 51199d19-3eca-4f25-9ef5-4cec4460e5fb
  spec:
    hostSelector:
      matchLabels:
        pool: workers
    providerID: powerhost://site1/site1-serving
  status:
    addresses:
    - address: 127.142.125.53
      type: InternalIP
    - address: site1-serving
      type: Hostname
    conditions:
    - lastTransitionTime: "2026-12-31T09:06:31Z"
      message: ""
      observedGeneration: 2
      reason: Ready
      status: "True"
      type: Ready
    - lastTransitionTime: "2026-12-31T09:06:30Z"
      message: ""
      observedGeneration: 2
      reason: NotPaused
      status: "False"
      type: Paused
    hostName: site1-serving
    initialization:
      provisioned: true
- apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
  kind: PowerPool
  metadata:
    annotations:
      powerhost.cluster.x-k8s.io/awake-hosts-adopted: "true"
    creationTimestamp: "2026-12-31T09:05:41Z"
    finalizers:
    - powerhost.cluster.x-k8s.io/release
    generation: 1
    labels:
      cluster.x-k8s.io/cluster-name: home
    name: pool
    namespace: site1
    ownerReferences:
    - apiVersion: cluster.x-k8s.io/v1beta2
      kind: Cluster
      name: home
      uid: 8d8a88e8-3a3d-4ae5-9d82-ccba6af3d086
    resourceVersion: "1052"
    uid: 841e2a35-7b5a-4d2a-b4b5-23c0957a381d
  spec:
    scaling: Manual
    targetRef:
      kind: MachineDeployment
      name: workers
  status:
    conditions:
    - lastTransitionTime: "2026-12-31T09:05:41Z"
      message: ""
      observedGeneration: 1
      reason: Ready
      status: "True"
      type: Ready
    - lastTransitionTime: "2026-12-31T09:05:41Z"
      message: ""
      observedGeneration: 1
      reason: NotPaused
      status: "False"
      type: Paused
    hosts:
      asleep: 2
      awake: 2
      draining: 0
      joined: 4
      stopping: 0
      total: 4
      unknown: 0
      usable: 4
      waking: 0
    replicas: 1
kind: List
metadata:
  resourceVersion: ""
