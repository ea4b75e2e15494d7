# As complete.bash. Zsh completes only at a terminal, so this types at one.
export ROOT=$1 OFFERS=$HOME/offers
shift
cat >$HOME/.zshrc <<'END'
fpath=($ROOT/usr/share/zsh/vendor-completions $fpath)
autoload -U compinit && compinit -u -D
compadd() {
  local -a matches
  if (( ! ${@[(I)-[OAD]]} )); then
    builtin compadd -O matches "$@"
    print -rn -- "$matches " >>$OFFERS
  fi
  builtin compadd "$@"
}
record() { zle complete-word; print >>$OFFERS; BUFFER=; print RECORDED }
unsetopt auto_list
zle -N record
bindkey -e
bindkey '^I' record
PS1=READY
END

zmodload zsh/zpty
zpty terminal zsh -d -i
zpty -r terminal output '*READY*' || exit
for line; do
  zpty -wn terminal "$line"$'\t'
  zpty -r terminal output '*RECORDED*' || exit
done
zpty -d terminal
cat $OFFERS
