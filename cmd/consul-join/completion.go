package main

import "strings"

func runCompletion(in *invocation) int {
	scripts := map[string]func() string{"bash": bashCompletion, "zsh": zshCompletion, "fish": fishCompletion}
	script := scripts[strings.Join(in.operands, " ")]
	if script == nil {
		return in.fail(usageError("usage: consul-join completion "+in.command.arguments, "completion needs the name of one shell"))
	}
	in.stdout.write(script())
	return 0
}

// choices lists the words that a flag's value can be, where it is one of a few.
func (f *flagSpec) choices() string {
	if !strings.Contains(f.value, "|") {
		return ""
	}
	return strings.ReplaceAll(strings.TrimSuffix(f.value, "|N"), "|", " ")
}

// operandChoices lists the words that a command takes besides flags.
func (c *command) operandChoices() string {
	switch c.id {
	case cmdHelp:
		return strings.Join(commandNames(everyCommand), " ")
	case cmdCompletion:
		return strings.ReplaceAll(c.arguments, "|", " ")
	default:
		return ""
	}
}

func bashCompletion() string {
	var p page
	p.addf(`# bash completion for consul-join
_consul_join() {
  local word=${COMP_WORDS[COMP_CWORD]} before=${COMP_WORDS[COMP_CWORD - 1]} words=
  COMPREPLY=()
  if ((COMP_CWORD == 1)); then
    words='%s'
  else
    case $before in`, strings.Join(commandNames(everyCommand), " "))
	for _, spec := range shown(flagsOf(everyCommand)) {
		switch {
		case spec.takesPath():
			p.addf("      --%s) compopt -o default 2>/dev/null; return 0 ;;", spec.name)
		case spec.value != "":
			p.addf("      --%s) words='%s' ;;", spec.name, spec.choices())
		}
	}
	p.addf("      *)\n        case ${COMP_WORDS[1]} in")
	for _, c := range commands() {
		words := strings.Fields(c.operandChoices())
		for _, spec := range shown(flagsOf(c.id)) {
			words = append(words, "--"+spec.name)
		}
		p.addf("          %s) words='%s' ;;", c.name, strings.Join(words, " "))
	}
	p.addf(`        esac
        ;;
    esac
  fi
  local match
  while IFS= read -r match; do COMPREPLY+=("$match"); done < <(compgen -W "$words" -- "$word")
}
complete -F _consul_join consul-join`)
	return p.String()
}

func zshCompletion() string {
	quote := strings.NewReplacer("'", `'\''`, "[", `\[`, "]", `\]`, ":", `\:`).Replace
	var p page
	p.addf("#compdef consul-join\n\n_consul-join() {\n  if (( CURRENT == 2 )); then\n    local -a subcommands=(")
	for _, c := range commands() {
		p.addf("      '%s:%s'", c.name, quote(c.summary))
	}
	p.addf("    )\n    _describe command subcommands\n    return\n  fi\n  shift words\n  (( CURRENT-- ))\n  case $words[1] in")
	for _, c := range commands() {
		p.addf("    %s) _arguments -S \\", c.name)
		for _, spec := range shown(flagsOf(c.id)) {
			repeat, value := "", ""
			if spec.repeatable {
				repeat = "*"
			}
			switch {
			case spec.takesPath():
				value = ":path:_files"
			case spec.choices() != "":
				value = ":value:(" + spec.choices() + ")"
			case spec.value != "":
				value = ":" + quote(spec.value) + ": "
			}
			p.addf("      '%s--%s[%s]%s' \\", repeat, spec.name, quote(spec.help), value)
		}
		if choices := c.operandChoices(); choices != "" {
			p.addf("      '1:name:(%s)' ;;", choices)
		} else {
			p.addf("      '*:target:_hosts' ;;")
		}
	}
	p.addf("  esac\n}\n\nif [[ $funcstack[1] == _consul-join ]]; then\n  _consul-join \"$@\"\nelse\n  compdef _consul-join consul-join\nfi")
	return p.String()
}

func fishCompletion() string {
	quote := strings.NewReplacer(`\`, `\\`, "'", `\'`).Replace
	var p page
	p.addf("# fish completion for consul-join\ncomplete -c consul-join -f")
	for _, c := range commands() {
		p.addf("complete -c consul-join -n __fish_use_subcommand -a %s -d '%s'", c.name, quote(c.summary))
		if choices := c.operandChoices(); choices != "" {
			p.addf("complete -c consul-join -n '__fish_seen_subcommand_from %s' -a '%s'", c.name, choices)
		}
	}
	for _, spec := range shown(flagsOf(everyCommand)) {
		var value string
		switch {
		case spec.takesPath():
			value = " -r -F"
		case spec.value != "":
			value = " -x -a '" + spec.choices() + "'"
		}
		p.addf("complete -c consul-join -n '__fish_seen_subcommand_from %s' -l %s%s -d '%s'",
			strings.Join(commandNames(spec.commands), " "), spec.name, value, quote(spec.help))
	}
	return p.String()
}
