## template: jinja
#cloud-config

write_files:
-   path: /etc/rancher/k3s/config.yaml
    owner: root:root
    permissions: '0640'
    content: |
      node-name: '{{ ds.meta_data.hostname }}'
      server: https://192.0.2.1:6443
      token: 5ecre75ecre7
runcmd:
  -  INSTALL_K3S_SKIP_DOWNLOAD=true INSTALL_K3S_EXEC='agent' sh /opt/install.sh  && mkdir -p /run/cluster-api && echo success > /run/cluster-api/bootstrap-success.complete
