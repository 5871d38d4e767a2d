# Undoes a join by kubeadm, k3s or RKE2, and keeps packages, binaries and images.
# It removes only what it names: volumes may be mounted anywhere under /var/lib/kubelet.
PATH=$PATH:/opt/rke2/bin
unfinished=/var/lib/powerhost/kubeadm-reset

has() { command -v "$1" >/dev/null; }

any_exists() {
	for file; do [ ! -e "$file" ] || return 0; done
	return 1
}

# stop SERVICE [disable] fails only if the service still runs.
stop() {
	if has systemctl; then
		[ -z "$2" ] || systemctl disable "$1" 2>/dev/null
		systemctl stop "$1" 2>/dev/null || ! systemctl is-active --quiet "$1" 2>/dev/null
	elif has rc-service && rc-service --exists "$1"; then
		[ -z "$2" ] || rc-update delete "$1" default
		rc-service "$1" stop
	fi || { echo "The service $1 does not stop."; exit 1; }
}

reset_kubeadm() {
	# kubeadm removes the traces of its join, and a reset that fails after that must be repeated in full.
	: >"$unfinished" || exit
	stop kubelet
	if has kubeadm; then kubeadm reset --force || exit; fi
	# kubeadm only warns of containers that it could not remove.
	if has crictl && [ -n "$(crictl ps --quiet 2>/dev/null)" ]; then
		crictl rmp --all --force
		[ -z "$(crictl ps --quiet 2>/dev/null)" ] || { echo "Containers still run."; exit 1; }
	fi
	rm -rf /etc/kubernetes/kubelet.conf /etc/kubernetes/bootstrap-kubelet.conf /var/lib/kubelet/pki /var/lib/kubelet/kubeconfig "$unfinished" || exit
}

# reset_rancher NAME SERVICE...
reset_rancher() {
	name=$1 data=/var/lib/rancher/$1
	shift
	for service; do stop "$service" disable; done
	# Containers outlive the service. The installer leaves this script to end them.
	if has "$name-killall.sh"; then "$name-killall.sh" || exit; fi
	if grep -qs /run/k3s/containerd/ $(grep -ls 'containerd-shi[m]' /proc/[0-9]*/cmdline) /dev/null; then
		echo "Containers still run, and $name-killall.sh is missing or did not end them."
		exit 1
	fi
	# RKE2's bootstrap data masks the role that the host does not have.
	if [ "$name" = rke2 ] && has systemctl; then systemctl unmask "$@" 2>/dev/null; fi
	# /etc/rancher/node/password stays. A join that made no Node leaves it with the server, which then refuses any other.
	rm -rf "$data"/agent/*.crt "$data"/agent/*.key "$data"/agent/*.kubeconfig "$data/agent/etc" "$data/agent/pod-manifests" \
		"$data/server/db" "$data/server/tls" "$data/server/cred" "$data/server/token" "$data"/server/*-token \
		"/etc/rancher/$name/$name.yaml" "/etc/rancher/$name/$name"*.env "/etc/systemd/system/$name"*.service.env \
		/var/lib/kubelet/cpu_manager_state /var/lib/kubelet/memory_manager_state || exit
}

if any_exists /var/lib/rancher/k3s /etc/rancher/k3s; then reset_rancher k3s k3s k3s-agent; fi
if any_exists /var/lib/rancher/rke2 /etc/rancher/rke2; then reset_rancher rke2 rke2-server rke2-agent; fi
if any_exists "$unfinished" /etc/kubernetes/*.conf /etc/kubernetes/pki/* /etc/kubernetes/manifests/*.yaml \
	/var/lib/kubelet/kubeadm-flags.env /var/lib/kubelet/pki/kubelet-client-current.pem /var/lib/kubelet/kubeconfig; then
	reset_kubeadm
fi
