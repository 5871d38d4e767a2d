# The unmodified cluster-autoscaler for an adopted local cluster, for clusterctl generate yaml.
# NAMESPACE is the namespace of the Cluster, and the autoscaler runs there too.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: cluster-autoscaler
  namespace: "${NAMESPACE:=default}"
---
# In the management cluster: find the pools, and scale them.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: cluster-autoscaler-management
  namespace: "${NAMESPACE:=default}"
rules:
- apiGroups: [cluster.x-k8s.io]
  resources: [machinedeployments, machinepools, machinesets]
  verbs: [list, watch]
- apiGroups: [cluster.x-k8s.io]
  resources: [machinedeployments/scale, machinesets/scale]
  verbs: [get, patch]
# It annotates the Machine that is to go.
- apiGroups: [cluster.x-k8s.io]
  resources: [machines]
  verbs: [get, list, watch, update]
# The capacity of a pool that is asleep. Without this rule it hangs.
- apiGroups: [infrastructure.cluster.x-k8s.io]
  resources: [powermachinetemplates]
  verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: cluster-autoscaler-management
  namespace: "${NAMESPACE:=default}"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: cluster-autoscaler-management
subjects:
- kind: ServiceAccount
  name: cluster-autoscaler
  namespace: "${NAMESPACE:=default}"
---
# In the workload cluster: simulate the scheduler, and empty Nodes.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: powerhost-cluster-autoscaler
rules:
- apiGroups: [""]
  resources: [nodes]
  verbs: [get, list, watch, update]
- apiGroups: [""]
  resources: [pods]
  verbs: [get, list, watch]
- apiGroups: [""]
  resources: [pods/eviction]
  verbs: [create]
- apiGroups: [""]
  resources: [events]
  verbs: [create, patch]
- apiGroups: [""]
  resources: [namespaces, persistentvolumeclaims, persistentvolumes, replicationcontrollers, services]
  verbs: [list, watch]
- apiGroups: [apps]
  resources: [daemonsets, replicasets, statefulsets]
  verbs: [list, watch]
- apiGroups: [batch]
  resources: [jobs]
  verbs: [list, watch]
- apiGroups: [policy]
  resources: [poddisruptionbudgets]
  verbs: [list, watch]
# From 1.35 it hangs at its start without this rule, even in a cluster with no such device.
- apiGroups: [resource.k8s.io]
  resources: [deviceclasses, resourceclaims, resourceslices]
  verbs: [list, watch]
- apiGroups: [storage.k8s.io]
  resources: [csidrivers, csinodes, csistoragecapacities, storageclasses, volumeattachments]
  verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: powerhost-cluster-autoscaler
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: powerhost-cluster-autoscaler
subjects:
- kind: ServiceAccount
  name: cluster-autoscaler
  namespace: "${NAMESPACE:=default}"
---
# In the workload cluster: its lease, its status, and the configuration of the priority expander.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: cluster-autoscaler-workload
  namespace: "${NAMESPACE:=default}"
rules:
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [create]
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [cluster-autoscaler]
  verbs: [get, update]
- apiGroups: [""]
  resources: [configmaps]
  verbs: [create, list, watch]
- apiGroups: [""]
  resources: [configmaps]
  resourceNames: [cluster-autoscaler-status]
  verbs: [get, update, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: cluster-autoscaler-workload
  namespace: "${NAMESPACE:=default}"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: cluster-autoscaler-workload
subjects:
- kind: ServiceAccount
  name: cluster-autoscaler
  namespace: "${NAMESPACE:=default}"
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: cluster-autoscaler
  namespace: "${NAMESPACE:=default}"
  labels:
    app.kubernetes.io/name: cluster-autoscaler
spec:
  replicas: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: cluster-autoscaler
  template:
    metadata:
      labels:
        app.kubernetes.io/name: cluster-autoscaler
    spec:
      serviceAccountName: cluster-autoscaler
      priorityClassName: system-cluster-critical
      nodeSelector:
        kubernetes.io/os: linux
      tolerations:
      - key: node-role.kubernetes.io/control-plane
        effect: NoSchedule
      - key: node-role.kubernetes.io/master
        effect: NoSchedule
      affinity:
        nodeAffinity:
          # On a host that it switches, it would keep that host awake or evict itself.
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
            - matchExpressions:
              - key: powerhost.cluster.x-k8s.io/host
                operator: DoesNotExist
          # A worker may be enrolled as a host later.
          preferredDuringSchedulingIgnoredDuringExecution:
          - weight: 100
            preference:
              matchExpressions:
              - key: node-role.kubernetes.io/control-plane
                operator: Exists
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile:
          type: RuntimeDefault
      containers:
      - name: cluster-autoscaler
        image: "${AUTOSCALER_IMAGE:=registry.k8s.io/autoscaling/cluster-autoscaler:v1.36.1}"
        imagePullPolicy: IfNotPresent
        command: [/cluster-autoscaler]
        args:
        - --cloud-provider=clusterapi
        - --namespace=${NAMESPACE:=default}
        # With a namespace here it watches no other, so a Role is enough.
        - --node-group-auto-discovery=clusterapi:namespace=${NAMESPACE:=default},clusterName=${CLUSTER_NAME}
        # At its default of 5 a scan takes seconds, and plans with Nodes as they were before a wake.
        - --kube-client-qps=50
        - --kube-client-burst=100
        - --scale-down-unneeded-time=${AUTOSCALER_UNNEEDED_TIME:=10m}
        ports:
        - {name: metrics, containerPort: 8085, protocol: TCP}
        livenessProbe:
          httpGet: {path: /health-check, port: metrics}
        resources:
          requests: {cpu: 50m, memory: 128Mi}
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities:
            drop: [ALL]
        terminationMessagePolicy: FallbackToLogsOnError
