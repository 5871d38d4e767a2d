## template: jinja
#cloud-config

write_files:
-   path: /etc/rancher/rke2/config.yaml
    owner: root:root
    permissions: '0640'
    content: |
      server: https://192.0.2.1:9345
      token: 5ecre75ecre7


runcmd:
  - 'INSTALL_RKE2_ARTIFACT_PATH=/opt/rke2-artifacts INSTALL_RKE2_TYPE="agent" sh /opt/install.sh'
  - 'systemctl mask rke2-server.service || true'
  - 'systemctl enable rke2-agent.service'
  - 'systemctl start rke2-agent.service'
  - 'mkdir -p /run/cluster-api'
  - 'echo success > /run/cluster-api/bootstrap-success.complete'
