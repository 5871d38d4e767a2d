# A host behind any plug that Home Assistant, at 192.0.2.52, knows as switch.worker_1.
# Set the host's firmware to start when mains returns.
apiVersion: v1
kind: Secret
metadata:
  name: home-assistant
stringData:
  token: REPLACE-ME # a long-lived access token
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
      authentication: Bearer
      credentialsRef: {name: home-assistant}
      powerOn:
        url: http://192.0.2.52:8123/api/services/switch/turn_on
        body: '{"entity_id": "switch.worker_1"}'
      powerOff:
        url: http://192.0.2.52:8123/api/services/switch/turn_off
        body: '{"entity_id": "switch.worker_1"}'
      state:
        url: http://192.0.2.52:8123/api/states/switch.worker_1
        jsonPath: .state
      # Remove watts if the plug has no meter. The sensor's unit must be W.
      watts:
        url: http://192.0.2.52:8123/api/states/sensor.worker_1_power
        jsonPath: .state
        # With a draw between those of your host when off and when idle, the plug is
        # cut as soon as the host is down. Measure both: too high a value cuts a running host.
        # offBelow: "10"
