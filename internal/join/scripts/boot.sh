
# uptime_seconds is a clock that a boot's first time sync does not move.
uptime_seconds() {
	read -r seconds _ </proc/uptime
	echo "${seconds%.*}"
}

# unfinished_boot prints what systemd has yet to start of the units that cloud-init's commands come after,
# and then what it is busy with. A unit without a job has been reached, has failed or is not wanted.
unfinished_boot() {
	systemctl list-jobs --no-legend --full 2>/dev/null | {
		awaited= busy=
		while read -r _ unit type progress _; do
			case $type:$progress:$unit in
			start:*:network-online.target | start:*:time-sync.target | start:*:multi-user.target | start:*:cloud-final.service) awaited="$awaited $unit" ;;
			start:running:*) busy="$busy $unit" ;;
			esac
		done
		[ -z "$awaited" ] || echo "$awaited /$busy"
	}
}

# await_boot SECONDS goes on after that time: one unit that hangs must not keep a host out for good.
await_boot() {
	[ -d /run/systemd/system ] || return 0
	deadline=$(($(uptime_seconds) + $1))
	# Nothing waits for the network unless a unit asks for it.
	systemctl start --no-block network-online.target 2>/dev/null
	while units=$(unfinished_boot) && [ -n "$units" ] && [ "$(uptime_seconds)" -lt "$deadline" ]; do
		echo "$units" >"$work/boot" && mv -f "$work/boot" "$scratch/$id.boot"
		sleep 1
	done
	rm -f "$scratch/$id.boot"
}
