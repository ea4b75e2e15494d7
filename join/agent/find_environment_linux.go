package agent

import (
	"os"
	"regexp"
	"strings"

	"github.com/mattn/go-shellwords"
)

// parseEnvironment reads an EnvironmentFile as systemd does. Libraries for
// .env files differ from it: they expand variables, and end a value at a #.
func parseEnvironment(text string) (env []string) {
	assignment := regexp.MustCompile(`(?m)^[ \t]*(\w+)[ \t]*=[ \t]*((?:'[^']*'[ \t]*|"(?:[^"\\]|\\(?s:.))*"[ \t]*)*)` +
		`((?:[^\\\n]|\\(?s:.))*)`)
	quoted := regexp.MustCompile(`'[^']*'|"(?:[^"\\]|\\(?s:.))*"`)
	inQuotes := strings.NewReplacer("\\\n", "", `\"`, `"`, `\\`, `\`, "\\`", "`", `\$`, `$`)
	bare := regexp.MustCompile(`\\\n|\\(.)`)
	lineEnds := strings.NewReplacer("\r\n", "\n", "\r", "\n")
	for _, match := range assignment.FindAllStringSubmatch(lineEnds.Replace(text), -1) {
		var value strings.Builder
		for _, part := range quoted.FindAllString(match[2], -1) {
			if inner := part[1 : len(part)-1]; part[0] == '"' {
				value.WriteString(inQuotes.Replace(inner))
			} else {
				value.WriteString(inner)
			}
		}
		value.WriteString(bare.ReplaceAllString(strings.TrimRight(match[3], " \t"), "$1"))
		env = append(env, match[1]+"="+value.String())
	}
	return env
}

// expand fills in an ExecStart: $NAME alone gives words, and ${NAME} is part of one.
// A script for sh -c is taken apart too, if it is one plain command.
func expand(argv []string, getenv func(string) string) (words []string) {
	alone, within := regexp.MustCompile(`^\$\w+$`), regexp.MustCompile(`\$\$|\$\{\w+\}`)
	for _, word := range argv {
		if alone.MatchString(word) {
			words = append(words, splitWords(getenv(word[1:]))...)
			continue
		}
		words = append(words, within.ReplaceAllStringFunc(word, func(variable string) string {
			if variable == "$$" {
				return "$"
			}
			return os.Expand(variable, getenv)
		}))
	}
	if len(words) == 3 && strings.HasSuffix(words[0], "sh") && words[1] == "-c" && !strings.Contains(words[2], "`") {
		shell := shellwords.Parser{ParseEnv: true, Getenv: getenv}
		if script, err := shell.Parse(words[2]); err == nil && shell.Position < 0 && !strings.Contains(words[2], "$(") {
			return script
		}
	}
	return words
}
