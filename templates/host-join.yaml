# One host that is in no cluster, for clusterctl generate yaml. The provider may join and
# reset it. HOST_NAME is the name that its Node will have.
# Every value is quoted, because YAML would read a MAC address such as 001122334455 as a number.
apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
kind: PowerHost
metadata:
  name: "${HOST_NAME}"
  labels:
    pool: "${POOL_NAME:=workers}"
spec:
  join: {}
  address: "${HOST_ADDRESS}"
  power:
    wakeOnLAN:
      macAddress: "${HOST_MAC}"
    ssh:
      credentialsRef:
        name: "${SSH_SECRET:=ssh}"
