apiVersion: v1
kind: Namespace
metadata:
  name: system
  labels:
    # The manager runs on the host network, which the baseline level forbids.
    pod-security.kubernetes.io/enforce: privileged
    pod-security.kubernetes.io/audit: privileged
    pod-security.kubernetes.io/warn: privileged
