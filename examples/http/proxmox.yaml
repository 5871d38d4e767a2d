# A host that is the virtual machine 101 on the Proxmox VE node pve, at 192.0.2.53.
# The token needs VM.PowerMgmt and VM.Audit on /vms/101.
# HA cuts a guest that is slow to shut down, so one that it manages is shut down only with forceOff: AfterTimeout.
apiVersion: v1
kind: Secret
metadata:
  name: proxmox
stringData:
  username: power@pve!provider # the token's ID
  token: REPLACE-ME # the token's secret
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
    http:
      device: Machine
      authentication: Placeholders
      credentialsRef: {name: proxmox}
      # For Proxmox's own certificate, set the fingerprint that the host's status shows.
      # tls: {fingerprint: "AB:CD:..."}
      powerOn:
        method: POST
        url: https://192.0.2.53:8006/api2/json/nodes/pve/qemu/101/status/start
        headers:
          Authorization: PVEAPIToken=$(username)=$(token)
      shutdown:
        method: POST
        url: https://192.0.2.53:8006/api2/json/nodes/pve/qemu/101/status/shutdown
        headers:
          Authorization: PVEAPIToken=$(username)=$(token)
      # Sent only with forceOff: AfterTimeout.
      powerOff:
        method: POST
        url: https://192.0.2.53:8006/api2/json/nodes/pve/qemu/101/status/stop
        headers:
          Authorization: PVEAPIToken=$(username)=$(token)
      state:
        url: https://192.0.2.53:8006/api2/json/nodes/pve/qemu/101/status/current
        jsonPath: .data.status
        headers:
          Authorization: PVEAPIToken=$(username)=$(token)
