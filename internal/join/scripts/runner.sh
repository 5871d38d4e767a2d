# The detached process of a run begins here.
work=$1
log=$work/log
if ! { process $$ && ln -s "$boot:$$:$started:$tag:$kind" "$runs/$id"; }; then
	rm -rf "$work"
	exit 0
fi
sync "$runs" 2>/dev/null

# finish PHASE CAUSE INDEX STATUS PATH
finish() {
	[ "$1" != Failed ] || tail -c 8192 "$log" >"$scratch/$id-output"
	scrub "$id" "$1"
	record "$runs/$id.result" "$*"
	exit 0
}

# step CAUSE INDEX COMMAND... ends the run if the command fails.
step() {
	at="$1 $2"
	shift 2
	: >"$log"
	(
		# Commands get cloud-init's umask, and our own functions keep the strict one.
		case $at in script* | reset*) umask 022 ;; esac
		"$@"
	) >>"$log" 2>&1 || finish Failed "$at" $?
}

# others prints the IDs of the other runs.
others() {
	for claim in "$runs"/*; do
		[ ! -L "$claim" ] || [ "$claim" = "$runs/$id" ] || echo "${claim##*/}"
	done
}

# running ID reads its claim as alive does.
running() { alive "$1" && [ ! -s "$runs/$1.result" ]; }

for other in $(others); do
	if running "$other" && [ "$run_tag" != "$tag" ]; then finish Refused busy; fi
done
