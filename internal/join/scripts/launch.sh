# launch may race with others, or be cut off anywhere: each runner claims the ID itself, and one wins.
launch() {
	[ ! -L "$runs/$id" ] || return 0
	mkdir -p "$runs" "$scratch" && work=$(mktemp -d "$scratch/$id.XXXXXX") || exit
	trap 'rm -rf "$work"; exit 1' HUP INT TERM PIPE
	if ! unpack; then
		rm -rf "$work"
		[ -L "$runs/$id" ] || exit 1
		return 0
	fi
	trap - HUP INT TERM PIPE

	set -- env -i "PATH=$PATH" HOME=/root "POWERHOST_RUN=$id." sh "$work/runner" "$work"
	# logind may end a session with all that is in its cgroup, so the run gets another.
	if [ -d /run/systemd/system ] && systemd-run --scope --quiet true 2>/dev/null; then
		set -- systemd-run --scope --quiet "--unit=powerhost-$id-$$" "$@"
	fi
	if command -v setsid >/dev/null; then set -- setsid "$@"; else set -- nohup "$@"; fi
	"$@" >/dev/null 2>&1 &

	waited=0
	until [ -L "$runs/$id" ]; do
		if [ $((waited += 1)) -gt 100 ]; then
			rm -rf "$work"
			return 0
		fi
		sleep 0.05 2>/dev/null || sleep 1
	done
}
