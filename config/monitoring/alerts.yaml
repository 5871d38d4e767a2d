# Each expression drops the labels of the manager's pod, so that a new pod starts no alert again.
groups:
- name: powerhost
  rules:
  - alert: PowerHostManagerDown
    expr: absent(powerhost_leader == 1)
    for: 10m
    labels:
      severity: critical
    annotations:
      summary: No powerhost manager is leading, or none can be scraped.
      description: >-
        Without a manager no host wakes or sleeps. Look at the pod and the log of the Deployment
        powerhost-controller-manager, and at its target in Prometheus.

  - alert: PowerHostClusterUnreachable
    expr: |
      count by (namespace, cluster_name) (
        max by (namespace, cluster_name, host) (powerhost_host_info)
        and on (namespace, host) powerhost_host_condition{condition="Ready", reason="ClusterUnreachable"}
      )
    for: 15m
    labels:
      severity: warning
    annotations:
      summary: The powerhost manager cannot reach a cluster.
      description: >-
        No host of Cluster {{ $labels.namespace }}/{{ $labels.cluster_name }} is put to sleep, and no Machine is provisioned.
        Look at the conditions of the Cluster and its control plane.

  # A host that is off counts only if it was meant to be on: it did not wake, went dark, or rests after a failure.
  # Another try at waking it does not start the alert again.
  - alert: PowerHostNotReady
    expr: |
      max by (namespace, host, reason) (
        powerhost_host_condition{condition="Ready", reason!~"ClusterUnreachable|ClusterNotFound|Released|DrainBlocked|PowerLimited"}
      ) == 0
      unless on (namespace, host) (
        powerhost_host_state{state="Asleep"}
        unless on (namespace, host)
        powerhost_host_condition{condition=~"Ready|Claimable", reason=~"WakeTimedOut|KubeletDidNotReturn|WentDark|Resting"}
      )
      or
      max by (namespace, host, reason) (
        max_over_time(powerhost_host_condition{condition="Ready", reason=~"WakeTimedOut|KubeletDidNotReturn"}[15m])
      )
      and on (namespace, host) powerhost_host_state{state="Waking"}
    for: 15m
    labels:
      severity: warning
    annotations:
      summary: A host has a fault.
      description: >-
        Host {{ $labels.namespace }}/{{ $labels.host }} is not ready: {{ $labels.reason }}. For the cause and the remedy, run
        kubectl --namespace {{ $labels.namespace }} describe powerhost {{ $labels.host }}

  - alert: PowerHostDrainStuck
    expr: max by (namespace, host) (powerhost_host_condition{condition="Ready", reason="DrainBlocked"}) == 0
    labels:
      severity: warning
    annotations:
      summary: A drain has waited five minutes, or cannot end.
      description: >-
        Host {{ $labels.namespace }}/{{ $labels.host }} stays on. For the pods that hold it, and how to release them, run
        kubectl --namespace {{ $labels.namespace }} describe powerhost {{ $labels.host }}

  # Another method may be standing in, so that no host shows a fault.
  - alert: PowerHostMethodFailing
    expr: |
      sum by (method, operation) (increase(powerhost_operations_total{operation=~"Wake|Sleep|Cut", result="Failure"}[1h])) > 2.5
      unless
      sum by (method, operation) (increase(powerhost_operations_total{result="Success"}[1h])) > 0
    for: 15m
    labels:
      severity: warning
    annotations:
      summary: A power method has only failed for an hour.
      description: >-
        Every {{ $labels.operation }} call of the method {{ $labels.method }} has failed. The Events of the hosts give the cause.

  # Under a ceiling, which alone has the condition Met, pools are meant to be short.
  - alert: PowerPoolBelowTarget
    expr: |
      max by (namespace, pool) (powerhost_pool_current_size) < max by (namespace, pool) (powerhost_pool_target_size)
      unless
      max by (namespace, pool) (delta(powerhost_pool_current_size[15m])) > 0
      unless on (namespace)
      powerhost_limit_condition{condition="Met"}
    for: 20m
    labels:
      severity: warning
    annotations:
      summary: A pool is smaller than it should be, and does not grow.
      description: >-
        Pool {{ $labels.namespace }}/{{ $labels.pool }} lacks Machines. For what they wait for, run
        kubectl --namespace {{ $labels.namespace }} describe powermachines

  - alert: PowerPoolNotReady
    expr: max by (namespace, pool, powerpool, reason) (powerhost_pool_condition{condition="Ready"}) == 0
    for: 15m
    labels:
      severity: warning
    annotations:
      summary: A PowerPool has a fault.
      description: >-
        PowerPool {{ $labels.namespace }}/{{ $labels.powerpool }} is not ready: {{ $labels.reason }}. For the cause and the remedy, run
        kubectl --namespace {{ $labels.namespace }} describe powerpool {{ $labels.powerpool }}

  - alert: PowerLimitExceeded
    expr: max by (namespace, limit) (powerhost_limit_condition{condition="Met"}) == 0
    for: 5m
    labels:
      severity: critical
    annotations:
      summary: Hosts have been above a ceiling for five minutes.
      description: >-
        PowerLimit {{ $labels.namespace }}/{{ $labels.limit }} is not met. For what is in the way, run
        kubectl --namespace {{ $labels.namespace }} describe powerlimit {{ $labels.limit }}

  - alert: PowerLimitNotReady
    expr: max by (namespace, limit, reason) (powerhost_limit_condition{condition="Ready"}) == 0
    for: 15m
    labels:
      severity: warning
    annotations:
      summary: A PowerLimit has lost its signal, or has a fault.
      description: >-
        PowerLimit {{ $labels.namespace }}/{{ $labels.limit }} is not ready: {{ $labels.reason }}. For the cause and the remedy, run
        kubectl --namespace {{ $labels.namespace }} describe powerlimit {{ $labels.limit }}
