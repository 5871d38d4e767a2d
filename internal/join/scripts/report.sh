# arrived_at prints the host's end of the SSH connection. sudo hides it from us, but not from its own process.
arrived_at() {
	connection=$SSH_CONNECTION parent=$PPID
	while [ -z "$connection" ] && [ "$parent" -gt 1 ]; do
		connection=$({ tr '\0' '\n' <"/proc/$parent/environ"; } 2>/dev/null | grep '^SSH_CONNECTION=')
		process "$parent" || break
	done
	set -- $connection
	echo "$3"
}

report() {
	printf '\npowerhost boot %s\n' "$boot"
	# A run records its result before it exits, so the result is read after the process.
	if [ ! -L "$runs/$id" ]; then
		result=Unseen
	elif alive "$id" && [ ! -s "$runs/$id.result" ]; then
		echo "powerhost booting $(cat "$scratch/$id.boot" 2>/dev/null)"
		echo "powerhost state Running"
		return
	elif [ -s "$runs/$id.result" ]; then
		read -r result <"$runs/$id.result"
	elif [ "$run_boot" = "$boot" ]; then
		result="Failed died"
	else
		result="Failed rebooted"
	fi
	echo "powerhost address $(arrived_at)"
	# The message is there before the output goes, so it is read after it.
	echo "powerhost output $(base64 "$scratch/$id-output" 2>/dev/null | tr -d '\n')"
	echo "powerhost message $(cat "$runs/$id.message" 2>/dev/null)"
	echo "powerhost state $result"
}

# settle MESSAGE also cleans up after a run that could not.
settle() {
	[ -s "$runs/$id.message" ] || record "$runs/$id.message" "$1"
	rm -f "$scratch/$id-output"
	scrub "$id" Failed
}

report_membership() {
	printf '\npowerhost boot %s\n' "$boot"
	if credentials >/dev/null; then echo "powerhost state Member"; else echo "powerhost state Vacant"; fi
}
