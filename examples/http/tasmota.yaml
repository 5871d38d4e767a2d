# A host behind a plug with Tasmota's firmware, at 192.0.2.51.
# Set the host's firmware to start when mains returns.
apiVersion: v1
kind: Secret
metadata:
  name: tasmota
stringData:
  username: admin
  password: REPLACE-ME # the web admin password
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
      authentication: Placeholders
      credentialsRef: {name: tasmota}
      # For the second outlet of a strip, write Power2 in three URLs, and .POWER2.
      powerOn:
        url: http://192.0.2.51/cm?user=$(username)&password=$(password)&cmnd=Power1%20On
      powerOff:
        url: http://192.0.2.51/cm?user=$(username)&password=$(password)&cmnd=Power1%20Off
      state:
        url: http://192.0.2.51/cm?user=$(username)&password=$(password)&cmnd=Power1
        jsonPath: "['POWER','POWER1']"
      watts:
        url: http://192.0.2.51/cm?user=$(username)&password=$(password)&cmnd=Status%208
        # A strip with a meter for each outlet needs an index: Power[0] is the first.
        jsonPath: .StatusSNS.ENERGY.Power
        # With a draw between those of your host when off and when idle, the plug is
        # cut as soon as the host is down. Measure both: too high a value cuts a running host.
        # offBelow: "10"
