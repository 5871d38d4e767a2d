
# run_commands LIST COUNT runs the entries of a list in one shell, until one fails. cloud-init
# joins them into a script, so an if or a here-document may span several: those count as one.
run_commands() {
	[ "$2" -gt 0 ] || return 0
	first=1 next=1
	while [ "$next" -le "$2" ]; do
		[ "$next" = "$first" ] || cat "$work/$1.$next" >>"$work/$1.$first" || finish Failed prepare
		if [ "$next" = "$2" ] || { echo '{ :' && cat "$work/$1.$first" && echo '}'; } | sh -n 2>/dev/null; then
			cat >>"$work/$1" <<-END || finish Failed prepare
				echo $first >|$work/index; : >|$log
				. $work/$1.$first
				powerhost_status=\$?; [ \$powerhost_status = 0 ] || exit \$powerhost_status
			END
			first=$((next + 1))
		fi
		next=$((next + 1))
	done
	(umask 022 && exec sh "$work/$1") >>"$log" 2>&1 && return
	status=$?
	finish Failed "$1" "$(cat "$work/index")" "$status"
}

for other in $(others); do
	if running "$other"; then finish Failed busy; fi
done
credentials >/dev/null || await_boot "$boot_wait"
# The host's own boot may have joined it meanwhile.
if found=$(credentials); then finish Refused credentials 0 0 "$found"; fi

sentinel=/run/cluster-api/bootstrap-success.complete
for other in $(others); do scrub "$other" Failed; done
record "$state/owner" "$owner" && record "$runs/$id.spent" "$(cat "$work/spent")" &&
	rm -f "$sentinel" && (umask 022 && mkdir -p "${sentinel%/*}") || finish Failed prepare
# A host that was reset by hand still has the last join's files.
step undo 0 undo_files

. "$work/plan"

[ -e "$sentinel" ] || finish Failed sentinel
# The power may be cut at any time from here on.
sync -f /etc /var/lib 2>/dev/null
finish Succeeded
