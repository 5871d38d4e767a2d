apiVersion: bare-metal.io/v1
kind: Server
metadata:
  name: worker-1
  labels:
    pool: gpu
    rack: a
    app.kubernetes.io/instance: old
spec:
  powerState: "off"
  type: wol
  control:
    wol:
      address: 192.0.2.21:2222
      macAddress: 00-11-22-AA-BB-21
      broadcastAddress: 192.0.2.255
      port: 7
      user: ops
      sshSecretRef:
        name: login
        namespace: bare-metal-system
---
apiVersion: bare-metal-controller.bare-metal.io/v1
kind: Server
metadata:
  name: worker-2
spec:
  powerState: "on"
  type: ipmi
  control:
    ipmi:
      address: 192.0.2.122
      username: ADMIN
      password: hunter2
