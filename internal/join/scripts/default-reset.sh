# Undoes a join by kubeadm, k3s, RKE2 or k0s, and keeps packages and binaries.
# It removes only what it names: volumes may be mounted anywhere under /var/lib/kubelet.
PATH=$PATH:/opt/rke2/bin
unfinished=/var/lib/powerhost/kubeadm-reset
k0s_note=/var/lib/powerhost/k0s-service
k0s_services="/etc/systemd/system/k0sworker.service /etc/systemd/system/k0scontroller.service /etc/init.d/k0sworker /etc/init.d/k0scontroller"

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

# containers_run SOCKET
containers_run() { grep -qs "$1" $(grep -ls 'containerd-shi[m]' /proc/[0-9]*/cmdline) /dev/null; }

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
	if containers_run /run/k3s/containerd/; then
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

# read_k0s_service sets k0s, data and kubelet_root, and the flags that tell k0s reset of them.
read_k0s_service() {
	k0s=k0s data=/var/lib/k0s kubelet_root= flags=
	set -f
	for word in $(grep -E '^(ExecStart|command|command_args)=' "$k0s_note"); do
		case $word in \'*\' | \"*\") word=${word#?} && word=${word%?} ;; esac
		case $word in
		ExecStart=* | command=*) k0s=${word#*=} && continue ;;
		*--data-dir=*) data=${word#*=} ;;
		*--kubelet-root-dir=*) kubelet_root=${word#*=} ;;
		*--cri-socket=*) ;;
		*) continue ;;
		esac
		# k0s would delete the directory that half of a path names.
		case $word in *[!A-Za-z0-9_./:=@+-]*) echo "The k0s service has a path that cannot be read. Set spec.join.resetCommand." && exit 1 ;; esac
		flags="$flags $word"
	done
	set +f
	kubelet_root=${kubelet_root:-$data/kubelet}
	# The kernel lists mounts by their real path.
	[ ! -d "$kubelet_root" ] || kubelet_root=$(cd -P "$kubelet_root" && pwd) || exit
}

# mounts_under DIRECTORY prints the deepest first.
mounts_under() {
	while read -r _ point _; do
		point=$(printf %b "$point")
		case $point in "$1"/*) printf '%s\n' "$point" ;; esac
	done </proc/mounts | sort -r
}

reset_k0s() {
	# k0s reset removes the service early, and one that fails after that must be repeated with the same paths.
	for file in $k0s_services; do
		[ ! -f "$file" ] || cp "$file" "$k0s_note" || exit
	done
	: >>"$k0s_note" || exit
	read_k0s_service
	stop k0sworker disable
	stop k0scontroller disable
	# Not every k0s leaves alone what is mounted in the directories that it deletes.
	mounts_under "$kubelet_root" | while read -r point; do umount -l "$point"; done
	[ -z "$(mounts_under "$kubelet_root")" ] || { echo "Volumes are still mounted under $kubelet_root."; exit 1; }
	# A host without a registry has no other source of images than these bundles.
	bundles=$data.powerhost-images
	[ ! -d "$data/images" ] || [ -e "$bundles" ] || mv "$data/images" "$bundles" || exit
	"$k0s" reset $flags
	status=$?
	[ ! -d "$bundles" ] || { mkdir -p "$data" && mv -T "$bundles" "$data/images"; } || exit
	[ "$status" = 0 ] || exit "$status"
	# k0s only logs the containers that it could not remove.
	if containers_run /run/k0s/containerd.sock; then echo "Containers still run after k0s reset. Reboot the host." && exit 1; fi
	rm -f "$k0s_note"
}

if any_exists "$k0s_note" $k0s_services /var/lib/k0s/kubelet.conf /var/lib/k0s/kubelet-bootstrap.conf /var/lib/k0s/pki/admin.conf; then
	reset_k0s
fi
if any_exists /var/lib/rancher/k3s /etc/rancher/k3s; then reset_rancher k3s k3s k3s-agent; fi
if any_exists /var/lib/rancher/rke2 /etc/rancher/rke2; then reset_rancher rke2 rke2-server rke2-agent; fi
if any_exists "$unfinished" /etc/kubernetes/*.conf /etc/kubernetes/pki/* /etc/kubernetes/manifests/*.yaml \
	/var/lib/kubelet/kubeadm-flags.env /var/lib/kubelet/pki/kubelet-client-current.pem /var/lib/kubelet/kubeconfig; then
	reset_kubeadm
fi
