# write_file INDEX PATH MODE OWNER APPEND SECRET notes how to take a change back before it makes it.
write_file() (
	path=$2 mode=$3 account=$4 source=$work/file.$1 entry=$state/undo/$((10000 + $1))
	[ ! -d "$path" ] || { echo "It is a directory."; exit 1; }
	mkdir -p "$entry" && make_parents "${path%/*}" || exit
	[ "$6" = false ] || : >"$entry/secret"
	if [ ! -e "$path" ]; then
		: >"$entry/created" || exit
	elif [ -f "$path" ] && ! grep -qxF -- "$path" "$work/spent"; then
		stat -L -c '%u:%g %a' "$path" >"$entry/access" || exit
		if [ "$5" = true ]; then cp "$source" "$entry/appended"; else cat "$path" >"$entry/replaced"; fi || exit
	fi
	record "$entry/path" "$path" || exit

	# Nobody gets to read the content under the permissions that the file had before.
	: >>"$path" || exit
	[ -z "$account" ] || chown "$account" "$path" || exit
	chmod "$mode" "$path" || exit
	if [ "$5" = true ]; then cat "$source" >>"$path"; else cat "$source" >"$path"; fi
)

make_parents() {
	[ -n "$1" ] && [ ! -d "$1" ] || return 0
	make_parents "${1%/*}" && mkdir -m 755 "$1" || return
	[ -z "$account" ] || chown "$account" "$1"
}

# undo_files [secret] takes back all files, or those with a token or a key, the last first.
undo_files() {
	for number in $(ls -r "$state/undo" 2>/dev/null); do
		entry=$state/undo/$number
		[ -z "$1" ] || [ -e "$entry/$1" ] || continue
		[ ! -s "$entry/path" ] || undo_file "$(cat "$entry/path")" || return
		rm -rf "$entry"
	done
}

undo_file() {
	if [ -e "$entry/created" ]; then
		rm -f "$1"
		return
	fi
	[ -f "$1" ] && [ -s "$entry/access" ] || return 0
	if [ -e "$entry/replaced" ]; then cat "$entry/replaced" >"$1"; else cut_out "$1" "$entry/appended"; fi || return
	read -r account mode <"$entry/access"
	chown "$account" "$1" && chmod "$mode" "$1"
}

# cut_out FILE PIECE removes the last copy of a piece, and keeps what others have written since.
cut_out() {
	size=$(wc -c <"$1") length=$(wc -c <"$2")
	piece=$(base64 <"$2") || return
	if [ "$(tail -c "$length" "$1" | base64)" = "$piece" ]; then
		truncate -s $((size - length)) "$1"
		return
	fi
	text=$(cat "$1" && echo .) && piece=$(cat "$2" && echo .) || return
	text=${text%.} piece=${piece%.}
	# A variable drops NUL bytes, and so would damage a file that has any.
	[ "$(printf %s "$text" | wc -c)" -eq "$size" ] || return 0
	case $text in
	*"$piece"*) printf %s "${text%"$piece"*}${text##*"$piece"}" >"$1" ;;
	esac
}

# scrub ID PHASE removes the secrets that a run no longer needs.
scrub() {
	if [ -f "$runs/$1.spent" ]; then
		while IFS= read -r file; do rm -f "$file"; done <"$runs/$1.spent"
		# A kubelet that has yet to get its certificate needs the token.
		if [ "$2" != Succeeded ] || [ -s /etc/kubernetes/kubelet.conf ]; then
			rm -f /etc/kubernetes/bootstrap-kubelet.conf
		fi
		[ "$2" = Succeeded ] || undo_files secret
		rm -f "$runs/$1.spent"
	fi
	rm -rf "$scratch/$1".*
}
