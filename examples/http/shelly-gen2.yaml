# A host behind a Shelly plug or relay of the second generation or later, at 192.0.2.50.
# Set the host's firmware to start when mains returns.
apiVersion: v1
kind: Secret
metadata:
  name: shelly
stringData:
  username: admin # Shelly has no other
  password: REPLACE-ME
---
apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
kind: PowerHost
metadata:
  name: worker-1
  labels: {pool: workers}
spec:
  clusterName: home
  address: 192.0.2.11
  power:
    # A plug cannot shut its host down. ssh would do as well.
    nodePod: {}
    http:
      device: Plug
      authentication: Digest
      credentialsRef: {name: shelly}
      powerOn:
        url: http://192.0.2.50/rpc/Switch.Set?id=0&on=true
      powerOff:
        url: http://192.0.2.50/rpc/Switch.Set?id=0&on=false
      state:
        url: http://192.0.2.50/rpc/Switch.GetStatus?id=0
        jsonPath: .output
      watts:
        url: http://192.0.2.50/rpc/Switch.GetStatus?id=0
        jsonPath: .apower
        # With a draw between those of your host when off and when idle, the plug is
        # cut as soon as the host is down. Measure both: too high a value cuts a running host.
        # offBelow: "10"
