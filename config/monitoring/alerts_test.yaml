# promtool test rules alerts_test.yaml. test/release runs it.
rule_files: [alerts.yaml]
evaluation_interval: 1m
tests:
- name: hosts that sleep raise no alert, whatever else is said of them
  interval: 1m
  input_series:
  - {series: 'powerhost_leader', values: 1x180}
  - {series: 'powerhost_pool_target_size{namespace="lab", pool="gpu"}', values: 0x180}
  - {series: 'powerhost_pool_current_size{namespace="lab", pool="gpu"}', values: 0x180}
  - {series: 'powerhost_pool_condition{namespace="lab", pool="gpu", powerpool="gpu", condition="Ready", reason="Ready"}', values: 1x180}
  - {series: 'powerhost_host_info{namespace="lab", host="a", cluster_name="home"}', values: 1x180}
  - {series: 'powerhost_host_state{namespace="lab", host="a", state="Asleep"}', values: 1x180}
  - {series: 'powerhost_host_condition{namespace="lab", host="a", condition="Ready", reason="Asleep"}', values: 1x180}
  - {series: 'powerhost_host_condition{namespace="lab", host="a", condition="Claimable", reason="AlwaysOff"}', values: 0x180}
  - {series: 'powerhost_host_condition{namespace="lab", host="a", condition="Paused", reason="NotPaused"}', values: 0x180}
  - {series: 'powerhost_host_state{namespace="lab", host="b", state="Asleep"}', values: 1x180}
  - {series: 'powerhost_host_condition{namespace="lab", host="b", condition="Ready", reason="SecretNotFound"}', values: 0x180}
  - {series: 'powerhost_host_condition{namespace="lab", host="b", condition="KubeletValid", reason="KubeletTooOld"}', values: 0x180}
  # A BMC behind a plug that is off.
  - {series: 'powerhost_operations_total{method="ipmi", operation="Meter", result="Failure"}', values: 0+1x180}
  promql_expr_test:
  - {expr: 'count_over_time(ALERTS[3h])', eval_time: 3h, exp_samples: []}

- name: a manager that only stands by is as bad as none, and a restart is not
  interval: 1m
  input_series:
  - {series: 'powerhost_leader{pod="old"}', values: 1x9 stale}
  - {series: 'powerhost_leader{pod="new"}', values: _x12 0 0 1x15 0x30}
  alert_rule_test:
  - {alertname: PowerHostManagerDown, eval_time: 13m, exp_alerts: []}
  - {alertname: PowerHostManagerDown, eval_time: 29m, exp_alerts: []}
  - alertname: PowerHostManagerDown
    eval_time: 45m
    exp_alerts:
    - exp_labels: {severity: critical}
      exp_annotations:
        summary: No powerhost manager is leading, or none can be scraped.
        description: >-
          Without a manager no host wakes or sleeps. Look at the pod and the log of the Deployment
          powerhost-controller-manager, and at its target in Prometheus.

- name: a cluster that does not answer is one alert, not one a host
  interval: 1m
  input_series:
  - {series: 'powerhost_host_info{namespace="lab", host="a", cluster_name="home"}', values: 1x20}
  - {series: 'powerhost_host_info{namespace="lab", host="b", cluster_name="home"}', values: 1x20}
  - {series: 'powerhost_host_info{namespace="lab", host="c", cluster_name="other"}', values: 1x20}
  - {series: 'powerhost_host_condition{namespace="lab", host="a", condition="Ready", reason="ClusterUnreachable"}', values: 0x20}
  - {series: 'powerhost_host_condition{namespace="lab", host="b", condition="Ready", reason="ClusterUnreachable"}', values: 0x20}
  - {series: 'powerhost_host_condition{namespace="lab", host="c", condition="Ready", reason="Released"}', values: 0x20}
  alert_rule_test:
  - {alertname: PowerHostNotReady, eval_time: 20m, exp_alerts: []}
  - {alertname: PowerHostClusterUnreachable, eval_time: 14m, exp_alerts: []}
  - alertname: PowerHostClusterUnreachable
    eval_time: 20m
    exp_alerts:
    - exp_labels: {severity: warning, namespace: lab, cluster_name: home}
      exp_annotations:
        summary: The powerhost manager cannot reach a cluster.
        description: >-
          No host of Cluster lab/home is put to sleep, and no Machine is provisioned.
          Look at the conditions of the Cluster and its control plane.

- name: a fault that lasts alerts, also across a new manager pod
  interval: 1m
  input_series:
  - {series: 'powerhost_host_state{namespace="lab", host="a", state="Stopping"}', values: 1x20}
  - {series: 'powerhost_host_condition{pod="old", namespace="lab", host="a", condition="Ready", reason="ShutdownTimedOut"}', values: 0x10 stale}
  - {series: 'powerhost_host_condition{pod="new", namespace="lab", host="a", condition="Ready", reason="ShutdownTimedOut"}', values: _x10 0x10}
  - {series: 'powerhost_host_condition{namespace="lab", host="rebooted", condition="Ready", reason="WentDark"}', values: 0x5 stale}
  alert_rule_test:
  - {alertname: PowerHostNotReady, eval_time: 14m, exp_alerts: []}
  - alertname: PowerHostNotReady
    eval_time: 16m
    exp_alerts:
    - exp_labels: {severity: warning, namespace: lab, host: a, reason: ShutdownTimedOut}
      exp_annotations:
        summary: A host has a fault.
        description: >-
          Host lab/a is not ready: ShutdownTimedOut. For the cause and the remedy, run
          kubectl --namespace lab describe powerhost a

- name: a host that is off because it could not be woken alerts
  interval: 1m
  input_series:
  - {series: 'powerhost_host_state{namespace="lab", host="dead", state="Asleep"}', values: 1x20}
  - {series: 'powerhost_host_condition{namespace="lab", host="dead", condition="Ready", reason="WakeTimedOut"}', values: 0x20}
  - {series: 'powerhost_host_state{namespace="lab", host="unsent", state="Asleep"}', values: 1x20}
  - {series: 'powerhost_host_condition{namespace="lab", host="unsent", condition="Ready", reason="NoRelay"}', values: 0x20}
  - {series: 'powerhost_host_condition{namespace="lab", host="unsent", condition="Claimable", reason="Resting"}', values: 0x20}
  promql_expr_test:
  - expr: count by (host, reason) (ALERTS{alertname="PowerHostNotReady", alertstate="firing"})
    eval_time: 20m
    exp_samples:
    - {labels: '{host="dead", reason="WakeTimedOut"}', value: 1}
    - {labels: '{host="unsent", reason="NoRelay"}', value: 1}

- name: a host that is tried again and again alerts, and one that comes at the second try does not
  interval: 1m
  input_series:
  - {series: 'powerhost_host_state{namespace="lab", host="dead", state="Asleep"}', values: 1 stale _x9 1 1 stale}
  - {series: 'powerhost_host_state{namespace="lab", host="dead", state="Waking"}', values: _ 1x9 stale _ 1x9}
  - {series: 'powerhost_host_condition{namespace="lab", host="dead", condition="Ready", reason="WakeTimedOut"}', values: 0 stale _x9 0 0 stale}
  - {series: 'powerhost_host_state{namespace="lab", host="slow", state="Waking"}', values: _ 1x3 stale}
  - {series: 'powerhost_host_condition{namespace="lab", host="slow", condition="Ready", reason="WakeTimedOut"}', values: 0 stale}
  promql_expr_test:
  - expr: count by (host, reason) (ALERTS{alertname="PowerHostNotReady", alertstate="firing"})
    eval_time: 20m
    exp_samples:
    - {labels: '{host="dead", reason="WakeTimedOut"}', value: 1}

- name: a blocked drain alerts at once, and only once
  interval: 1m
  input_series:
  - {series: 'powerhost_host_state{namespace="lab", host="a", state="Draining"}', values: 1x70}
  - {series: 'powerhost_host_condition{namespace="lab", host="a", condition="Ready", reason="DrainBlocked"}', values: _x5 0x65}
  alert_rule_test:
  - {alertname: PowerHostDrainStuck, eval_time: 4m, exp_alerts: []}
  - {alertname: PowerHostNotReady, eval_time: 60m, exp_alerts: []}
  - alertname: PowerHostDrainStuck
    eval_time: 6m
    exp_alerts:
    - exp_labels: {severity: warning, namespace: lab, host: a}
      exp_annotations:
        summary: A drain has waited five minutes, or cannot end.
        description: >-
          Host lab/a stays on. For the pods that hold it, and how to release them, run
          kubectl --namespace lab describe powerhost a

- name: a method alerts after three failures, unless it also works
  interval: 1m
  input_series:
  - {series: 'powerhost_operations_total{method="ipmi", operation="Wake", result="Failure"}', values: 0x60 1 2 3x30}
  - {series: 'powerhost_operations_total{method="ipmi", operation="Wake", result="Success"}', values: 7x90}
  - {series: 'powerhost_operations_total{method="ipmi", operation="Observe", result="Success"}', values: 0+1x90}
  - {series: 'powerhost_operations_total{method="redfish", operation="Wake", result="Failure"}', values: 0x60 1 2 3x30}
  - {series: 'powerhost_operations_total{method="redfish", operation="Wake", result="Success"}', values: 0x63 1x30}
  - {series: 'powerhost_operations_total{method="ssh", operation="Sleep", result="Failure"}', values: 0x60 1 2x30}
  alert_rule_test:
  - alertname: PowerHostMethodFailing
    eval_time: 85m
    exp_alerts:
    - exp_labels: {severity: warning, method: ipmi, operation: Wake}
      exp_annotations:
        summary: A power method has only failed for an hour.
        description: Every Wake call of the method ipmi has failed. The Events of the hosts give the cause.

- name: a pool that is short alerts, unless it is growing
  interval: 1m
  input_series:
  - {series: 'powerhost_pool_target_size{namespace="lab", pool="stuck"}', values: 3x40}
  - {series: 'powerhost_pool_current_size{namespace="lab", pool="stuck"}', values: 2x40}
  - {series: 'powerhost_pool_target_size{namespace="lab", pool="growing"}', values: 100x40}
  - {series: 'powerhost_pool_current_size{namespace="lab", pool="growing"}', values: 0+1x40}
  - {series: 'powerhost_pool_target_size{namespace="lab", pool="shrinking"}', values: 0x40}
  - {series: 'powerhost_pool_current_size{namespace="lab", pool="shrinking"}', values: 1x40}
  alert_rule_test:
  - {alertname: PowerPoolBelowTarget, eval_time: 19m, exp_alerts: []}
  - alertname: PowerPoolBelowTarget
    eval_time: 40m
    exp_alerts:
    - exp_labels: {severity: warning, namespace: lab, pool: stuck}
      exp_annotations:
        summary: A pool is smaller than it should be, and does not grow.
        description: >-
          Pool lab/stuck lacks Machines. For what they wait for, run
          kubectl --namespace lab describe powermachines

- name: a PowerPool with a fault alerts
  interval: 1m
  input_series:
  - {series: 'powerhost_pool_condition{namespace="lab", pool="gpu", powerpool="scaler", condition="Ready", reason="NoHosts"}', values: 0x20}
  - {series: 'powerhost_pool_condition{namespace="lab", pool="gpu", powerpool="scaler", condition="Paused", reason="NotPaused"}', values: 0x20}
  alert_rule_test:
  - {alertname: PowerPoolNotReady, eval_time: 14m, exp_alerts: []}
  - alertname: PowerPoolNotReady
    eval_time: 20m
    exp_alerts:
    - exp_labels: {severity: warning, namespace: lab, pool: gpu, powerpool: scaler, reason: NoHosts}
      exp_annotations:
        summary: A PowerPool has a fault.
        description: >-
          PowerPool lab/scaler is not ready: NoHosts. For the cause and the remedy, run
          kubectl --namespace lab describe powerpool scaler

- name: a ceiling that is met raises no alert for the pools and hosts that it holds down
  interval: 1m
  input_series:
  - {series: 'powerhost_leader', values: 1x60}
  - {series: 'powerhost_limit_condition{namespace="lab", limit="ups", condition="Met", reason="Shedding"}', values: 0x2 stale}
  - {series: 'powerhost_limit_condition{namespace="lab", limit="ups", condition="Met", reason="Met"}', values: _x3 1x57}
  - {series: 'powerhost_limit_condition{namespace="lab", limit="night", condition="Active", reason="Inactive"}', values: 0x60}
  - {series: 'powerhost_pool_target_size{namespace="lab", pool="gpu"}', values: 3x60}
  - {series: 'powerhost_pool_current_size{namespace="lab", pool="gpu"}', values: 1x60}
  - {series: 'powerhost_host_condition{namespace="lab", host="a", condition="Ready", reason="PowerLimited"}', values: 0x60}
  promql_expr_test:
  - {expr: 'count_over_time(ALERTS{alertstate="firing"}[1h])', eval_time: 1h, exp_samples: []}

- name: a ceiling that is not met is one alert whatever its reason, and a lost signal another
  interval: 1m
  input_series:
  - {series: 'powerhost_limit_condition{namespace="lab", limit="ups", condition="Met", reason="Shedding"}', values: 0x2 stale}
  - {series: 'powerhost_limit_condition{namespace="lab", limit="ups", condition="Met", reason="Obstructed"}', values: _x3 0x20}
  - {series: 'powerhost_limit_condition{namespace="lab", limit="ups", condition="Ready", reason="SignalLost"}', values: 0x20}
  alert_rule_test:
  - alertname: PowerLimitExceeded
    eval_time: 6m
    exp_alerts:
    - exp_labels: {severity: critical, namespace: lab, limit: ups}
      exp_annotations:
        summary: Hosts have been above a ceiling for five minutes.
        description: >-
          PowerLimit lab/ups is not met. For what is in the way, run
          kubectl --namespace lab describe powerlimit ups
  - alertname: PowerLimitNotReady
    eval_time: 16m
    exp_alerts:
    - exp_labels: {severity: warning, namespace: lab, limit: ups, reason: SignalLost}
      exp_annotations:
        summary: A PowerLimit has lost its signal, or has a fault.
        description: >-
          PowerLimit lab/ups is not ready: SignalLost. For the cause and the remedy, run
          kubectl --namespace lab describe powerlimit ups
