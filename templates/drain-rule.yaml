# Lets long jobs finish: a host that is to sleep takes no new pods, and stays awake until
# those labelled long-job=true have completed.
#
# cluster-autoscaler evicts pods by itself and knows no such rule, so also give these pods the
# annotation cluster-autoscaler.kubernetes.io/safe-to-evict: "false".
apiVersion: cluster.x-k8s.io/v1beta2
kind: MachineDrainRule
metadata:
  name: "${CLUSTER_NAME}-long-jobs"
spec:
  drain:
    behavior: WaitCompleted
  machines:
  - selector:
      matchLabels:
        cluster.x-k8s.io/cluster-name: "${CLUSTER_NAME}"
  pods:
  - selector:
      matchLabels:
        long-job: "true"
