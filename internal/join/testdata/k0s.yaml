## template: jinja
#cloud-config
write_files:
  - path: /etc/k0s.token
    content: TOKEN
    permissions: "0600"
  - path: /etc/haproxy/certs/ca.crt
    content: a certificate
    permissions: ""
runcmd:
  - /opt/k0s/k0s install worker --token-file /etc/k0s.token --labels=k0smotron.io/machine-name=pool-x7k2p --kubelet-extra-args="--hostname-override=pool-x7k2p"
  - (command -v systemctl > /dev/null 2>&1 && systemctl start k0sworker) || (echo "No init system"; false)
  - mkdir -p /run/cluster-api && touch /run/cluster-api/bootstrap-success.complete
