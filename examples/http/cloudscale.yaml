# A host that is a server at cloudscale.ch. Put its UUID in the three URLs.
apiVersion: v1
kind: Secret
metadata:
  name: cloudscale
stringData:
  token: REPLACE-ME # an API token with write access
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
    # The API's stop also ends a server that has not shut down. ssh would do as well.
    nodePod: {}
    http:
      device: Machine
      authentication: Bearer
      credentialsRef: {name: cloudscale}
      powerOn:
        method: POST
        url: https://api.cloudscale.ch/v1/servers/00000000-0000-0000-0000-000000000000/start
      # Sent only with forceOff: AfterTimeout.
      powerOff:
        method: POST
        url: https://api.cloudscale.ch/v1/servers/00000000-0000-0000-0000-000000000000/stop
      state:
        url: https://api.cloudscale.ch/v1/servers/00000000-0000-0000-0000-000000000000
        jsonPath: .status
