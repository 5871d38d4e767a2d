# What every script knows of a host. id, kind, owner and tag, a hash of owner, are set.
#
#   $state/owner       the PowerHost that joined the host
#   $state/undo/       how to take back write_files
#   $runs/ID           a link to boot:pid:start:tag:kind: the claim of the one process that runs ID
#   $runs/ID.result    "phase cause index status path"
#   $runs/ID.spent     files to remove when the run is over
#   $runs/ID.message   the manager's account of a failure
#   $scratch/ID.*/     the run's data, in memory
#   $scratch/ID.boot   what the run waits for, while the host boots
#   $scratch/ID-output the end of a failed step's output, until the manager has read it
state=/var/lib/powerhost
runs=$state/runs
scratch=/run/powerhost
PATH=$PATH:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin:/opt/bin
export PATH
boot=$(cat /proc/sys/kernel/random/boot_id 2>/dev/null)
umask 077
cd /

# credentials prints the first file that makes the host a member of a cluster.
credentials() {
	for file in /etc/kubernetes/kubelet.conf /etc/kubernetes/bootstrap-kubelet.conf \
		/var/lib/kubelet/pki/kubelet-client-current.pem /var/lib/kubelet/kubeconfig \
		/var/lib/rancher/k3s/agent/client-kubelet.key /var/lib/rancher/k3s/agent/client-kubelet.crt \
		/var/lib/rancher/rke2/agent/client-kubelet.key /var/lib/rancher/rke2/agent/client-kubelet.crt \
		/var/snap/microk8s/current/credentials/kubelet.config; do
		[ ! -s "$file" ] || { echo "$file"; return 0; }
	done
	for data in /var/lib/k0s $(grep -hos -- "--data-dir=/[^ '\"]*" /etc/systemd/system/k0s*.service /etc/init.d/k0s* | cut -d= -f2-); do
		# A controller of k0s has no kubelet.
		for file in "$data/kubelet.conf" "$data/kubelet-bootstrap.conf" "$data/pki/admin.conf"; do
			[ ! -s "$file" ] || { echo "$file"; return 0; }
		done
	done
	return 1
}

# process PID sets parent, session and started, and fails if that process is over.
process() {
	{ read -r stat <"/proc/$1/stat"; } 2>/dev/null || return
	set -- ${stat##*) }
	[ $# -ge 20 ] && [ "$1" != Z ] && parent=$2 session=$4 started=${20}
}

# alive ID reads a claim, and tells whether its process still runs.
alive() {
	IFS=: read -r run_boot run_pid run_started run_tag run_kind <<-END
		$(readlink "$runs/$1")
	END
	[ "$run_boot" = "$boot" ] && process "$run_pid" && [ "$started" = "$run_started" ]
}

# record FILE TEXT is all or nothing, also when the power fails.
record() {
	printf '%s\n' "$2" >"$1.$$" && { sync "$1.$$" 2>/dev/null; mv -f "$1.$$" "$1"; } || return
	sync "${1%/*}" 2>/dev/null
	return 0
}
