package discover

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
	"unique"

	"github.com/consul-join/consul-join/internal/censor"
	"github.com/consul-join/consul-join/internal/secretfile"
	"github.com/consul-join/consul-join/internal/textfile"
)

// readFile reads file=PATH.
func (p *parser) readFile(text string) (Target, string, error) {
	text = text[len("file="):]
	var name, rest string
	if first, _ := utf8.DecodeRuneInString(text); closingQuote(first) != 0 {
		var closed bool
		name, rest, closed = cutQuoted(text)
		if !closed || wordEnd(rest) > 0 {
			return Target{}, "", badTarget("file=", "the quotes around the path don't match", `write file="PATH"`)
		}
	} else {
		end := p.pathEnd(text)
		name, rest = text[:end], text[end:]
	}
	switch {
	case name == "":
		return Target{}, "", &ParseError{Text: "file=", Problem: "the path is missing", Hint: "write file=PATH"}
	case !isPrintable(name):
		return Target{}, "", badTarget("file=", "the path holds a control character", "retype it")
	}
	shown := name
	if strings.ContainsAny(name, ` ,;"'“‘`) {
		shown = strings.ReplaceAll(strconv.Quote(name), "{{", `{\u007b`)
	}
	if secretfile.Misplaced(name) {
		shown = censor.Mark
	}
	return Target{kind: KindFile, text: "file=" + shown, source: unique.Make(name)}, rest, nil
}

// pathEnd returns the length of an unquoted path. A space ends it, unless a
// later word is plainly more of the path and no target.
func (p *parser) pathEnd(text string) int {
	ends := func(r rune) bool { return r != ' ' && isSeparator(r) || r == ']' && p.openLists > 0 }
	if i := strings.IndexFunc(text, ends); i >= 0 {
		text = text[:i]
	}
	words := strings.Split(text, " ")
	end, at := len(words[0]), len(words[0])
	for _, word := range words[1:] {
		if t, bad := parseHost(word); end == 0 || bad == nil && t.kind == KindAddress || strings.ContainsAny(word, `=#{"'`) {
			break
		}
		at += len(" ") + len(word)
		if strings.ContainsAny(word, `/\`) || slices.Contains([]string{".txt", ".list", ".lst", ".conf", ".csv", ".json"}, path.Ext(word)) {
			end = at
		}
	}
	return end
}

// readList returns the text of a file= list.
func readList(ctx context.Context, t Target) (string, error) {
	if t.author != 0 && os.Geteuid() == 0 {
		// Its lines go to DNS and into messages, so it must be a file that whoever named it may read.
		return program{target: t, path: "cat", args: []string{"--", t.source.Value()}}.run(ctx)
	}
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	file, err := textfile.Read(ctx, t.source.Value(), maxListBytes)
	switch {
	case err == nil:
		return file.Text, nil
	case errors.Is(err, textfile.ErrDirectory):
		return "", &ParseError{Text: t.text, Problem: "that is a directory", Hint: "name a file that lists the targets"}
	case errors.Is(err, textfile.ErrTooLarge):
		return "", errListTooBig
	case ctx.Err() != nil:
		return "", unfinished(ctx)
	}
	return "", fmt.Errorf("can't read the file: %w", err)
}
