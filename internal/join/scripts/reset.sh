
# members ID SESSION prints the processes of a run. One that left the session
# still has the mark in its environment, and one that cleared that is still in the session.
members() {
	# With -F, BusyBox would stop at the first NUL.
	grep -l "POWERHOST_RUN=$1[.]" /proc/[0-9]*/environ 2>/dev/null | cut -d/ -f3
	[ -n "$2" ] || return 0
	for directory in /proc/[0-9]*; do
		if process "${directory#/proc/}" && [ "$session" = "$2" ]; then echo "${directory#/proc/}"; fi
	done
}

# end_run ID SESSION
end_run() {
	[ ! -d /run/systemd/system ] || systemctl kill --signal=KILL "powerhost-$1-*.scope" 2>/dev/null
	tries=0
	while pids=$(members "$1" "$2") && [ -n "$pids" ]; do
		[ $((tries += 1)) -le 100 ] || finish Failed unkillable
		kill -KILL $pids 2>/dev/null
		sleep 0.1 2>/dev/null || sleep 1
	done
}

for other in $(others); do
	# The number of a process that is over may be another's by now.
	leader=
	if alive "$other"; then leader=$run_pid; fi
	[ "$run_tag" = "$tag" ] || continue
	# What a finished reset has started, such as a container runtime, is meant to run.
	if [ "$run_boot" = "$boot" ] && [ "$run_kind $(cat "$runs/$other.result" 2>/dev/null)" != "Reset Succeeded" ]; then
		end_run "$other" "$leader"
		[ -s "$runs/$other.result" ] || record "$runs/$other.result" "Failed ended"
	fi
	scrub "$other" Failed
	rm -f "$scratch/$other-output"
done

if [ "$(cat "$state/owner" 2>/dev/null)" != "$owner" ]; then
	if found=$(credentials); then finish Refused credentials 0 0 "$found"; fi
	finish Succeeded
fi

step reset 0 sh "$work/command"
step undo 0 undo_files
if found=$(credentials); then finish Failed left 0 0 "$found"; fi
# Credentials that came back after a power cut would be nobody's without the note.
sync -f /etc /var/lib 2>/dev/null
rm -f /run/cluster-api/bootstrap-success.complete "$state/owner" || finish Failed prepare
finish Succeeded
