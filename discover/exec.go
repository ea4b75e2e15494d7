package discover

import (
	"context"
	"runtime"
	"strings"
	"unique"

	"github.com/mattn/go-shellwords"
)

// argumentSeparator joins a command's words in a Target. No argument can hold it.
const argumentSeparator = "\x00"

// readExec reads exec=PROGRAM ARG..., which runs to the end of the line.
func (p *parser) readExec(text string) (Target, string, error) {
	end := p.expressionEnd(text[:lineEnd(text)])
	line, rest := strings.TrimFunc(text[len("exec="):end], isBlank), text[end:]
	if runtime.GOOS == "windows" {
		line = strings.ReplaceAll(line, `\`, `\\`) // there it separates directories
	}
	var splitter shellwords.Parser // expands nothing, whatever that package's globals say
	words, err := splitter.Parse(line)
	switch {
	case err != nil || strings.Contains(line, argumentSeparator):
		return Target{}, "", badTarget("exec=", "the command has an unmatched quote or a bare parenthesis", "quote each argument as in a shell")
	case splitter.Position >= 0:
		return Target{}, "", badTarget("exec=", "the command is run without a shell, so ; & | < and > can't work",
			"quote that character, or write exec=sh -c 'COMMAND'")
	case len(words) == 0 || words[0] == "":
		return Target{}, "", &ParseError{Text: "exec=", Problem: "the program is missing", Hint: "write exec=PROGRAM ARG..."}
	case strings.Contains(words[0], "=") || !isPrintable(words[0]):
		return Target{}, "", badTarget("exec=", "the first word is not a program's name", "to set a variable, write exec=env NAME=VALUE PROGRAM")
	}

	// Any argument may be a credential.
	shown := "exec=" + shellQuote(words[0])
	if len(words) > 1 {
		shown += " (arguments hidden)"
	}
	return Target{kind: KindExec, text: shown, source: unique.Make(strings.Join(words, argumentSeparator))}, rest, nil
}

// expressionEnd returns the length of line without the "]" of an enclosing list.
func (p *parser) expressionEnd(line string) int {
	if trimmed := strings.TrimRightFunc(line, isBlank); p.openLists > 0 && strings.HasSuffix(trimmed, "]") {
		return len(trimmed) - 1
	}
	return len(line)
}

func shellQuote(word string) string {
	plain := "./:+~"
	if runtime.GOOS == "windows" {
		plain += `\`
	}
	if !strings.ContainsFunc(word, func(r rune) bool { return !isNameRune(r) && !strings.ContainsRune(plain, r) }) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}

// runExec returns the output of an exec= target's program.
func runExec(ctx context.Context, t Target) (string, error) {
	words := strings.Split(t.source.Value(), argumentSeparator)
	return program{target: t, path: words[0], args: words[1:], secrets: secretArguments(words[1:])}.run(ctx)
}
