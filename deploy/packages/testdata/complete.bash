# Usage: bash complete.bash ROOT LINE...
# Prints, for each line, one line of what Tab offers at its end.
# shellcheck shell=bash disable=SC1091
source "$1/usr/share/bash-completion/completions/consul-join"
shift
read -r _ _ completer _ < <(complete -p consul-join)
for line; do
	read -ra COMP_WORDS <<<"$line"
	[[ $line != *' ' ]] || COMP_WORDS+=('')
	COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
	"$completer"
	echo "${COMPREPLY[*]}"
done
