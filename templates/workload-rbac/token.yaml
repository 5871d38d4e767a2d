# Nothing in a remote cluster renews a token, so this one lasts until the Secret is deleted.
apiVersion: v1
kind: Secret
metadata:
  name: workload-token
  annotations:
    kubernetes.io/service-account.name: powerhost-workload
type: kubernetes.io/service-account-token
