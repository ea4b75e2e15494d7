package discover

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Parse reads targets from command-line arguments, a variable's value or the
// elements of a configured list. Each text may itself be a list: split by
// commas, semicolons or white space, with quotes, brackets, # comments or
// Consul's -retry-join flags.
//
// Duplicates are dropped, and the order is kept. Blank texts give no targets and
// no error. An error is a [*ParseError], or matches [ErrLimit].
func Parse(texts ...string) ([]Target, error) {
	return parse(fromOperator, texts...)
}

// ParseUntrusted is [Parse] for a list that came from the agent's API. Whatever
// answers there must not choose what this process reads or runs, nor where it
// sends cloud credentials. So file=, exec= and every provider key that is not
// known to be harmless are refused. The error matches [ErrHidden] where Consul
// has replaced a provider's value by "hidden". A name that Consul has censored
// is restored.
func ParseUntrusted(texts ...string) ([]Target, error) {
	restored := make([]string, len(texts))
	for i, text := range texts {
		// Checked first, because Consul's hiding can break a value's quotes.
		if name, ok := hiddenProvider(text); ok {
			return nil, fmt.Errorf("provider=%s: %w", name, ErrHidden)
		}
		restored[i] = uncensor(text)
	}
	return parse(fromAgent, restored...)
}

// origin is where text came from, which decides the targets that it may hold.
type origin int

const (
	fromOperator origin = iota
	fromAgent
	fromList // a file, or the output of a program or a template
)

// parser reads lists of targets. Its read methods take the text that starts at
// one item, and return the text after that item.
type parser struct {
	origin    origin
	targets   []Target
	seen      map[Target]bool
	names     int // targets that are not plain addresses
	openLists int // "[" without a "]" so far; the shell may split a list into arguments
	quotes    int // how deep in quoted text
}

func parse(from origin, texts ...string) ([]Target, error) {
	p := parser{origin: from, seen: map[Target]bool{}}
	for _, text := range texts {
		if err := p.readAll(text); err != nil {
			return nil, err
		}
	}
	if p.openLists > 0 {
		return nil, badTarget("[", "this list is never closed", `end it with "]"`)
	}
	return p.targets, nil
}

func (p *parser) readAll(text string) error {
	rest := text
	for {
		rest = strings.TrimLeftFunc(rest, isSeparator)
		if rest == "" {
			return nil
		}
		after, err := p.readItem(rest)
		if err != nil {
			if bad, ok := errors.AsType[*ParseError](err); ok && p.origin == fromList && p.quotes == 0 {
				bad.Problem += fmt.Sprintf(" (line %d)", lineNumber(text[:len(text)-len(rest)]))
			}
			return err
		}
		rest = after
	}
}

func (p *parser) readItem(text string) (rest string, err error) {
	first, _ := utf8.DecodeRuneInString(text)
	switch {
	case first == '#', strings.HasPrefix(text, "// "):
		return text[lineEnd(text):], nil
	case closingQuote(first) != 0:
		return p.readQuoted(text)
	case first == '[' && !startsBracketedHost(text):
		p.openLists++
		return text[1:], nil
	case first == ']':
		p.openLists--
		if p.openLists < 0 {
			return "", badTarget("]", "no list is open here", `remove it, or start the list with "["`)
		}
		return text[1:], nil
	}
	if rest, ok := cutJoinFlag(text); ok {
		return rest, nil
	}
	word := text[:wordEnd(text)]
	switch { // YAML: a bullet, a document's start and end, and its directive
	case word == "-", word == "---", word == "..." && p.origin == fromList:
		return text[len(word):], nil
	case word == "%YAML":
		return text[lineEnd(text):], nil
	}

	kind, read := p.readerFor(word, text)
	if err := p.permit(kind); err != nil {
		return "", err
	}
	target, rest, err := read(text)
	if err != nil {
		return "", err
	}
	return rest, p.add(target)
}

func (p *parser) readerFor(word, text string) (Kind, func(string) (Target, string, error)) {
	key, _, hasKey := strings.Cut(word, "=")
	switch {
	case hasKey && strings.EqualFold(key, "file"):
		return KindFile, p.readFile
	case hasKey && strings.EqualFold(key, "exec"):
		return KindExec, p.readExec
	case strings.Contains(key, "{{"):
		return KindTemplate, p.readTemplate
	case startsProvider(word, text):
		return KindProvider, p.readProvider
	default:
		return KindName, readHost
	}
}

// indirectForms name the kinds of target that lead to a list.
var indirectForms = map[Kind]string{
	KindFile: "file=", KindExec: "exec=", KindProvider: "provider=", KindTemplate: "{{ ... }}",
}

func (p *parser) permit(kind Kind) error {
	form, isIndirect := indirectForms[kind]
	switch {
	case p.origin == fromList && isIndirect:
		return badTarget(form, "a file or a program may list only addresses and names", "give it as a target of its own")
	case p.origin == fromAgent && (kind == KindFile || kind == KindExec):
		return badTarget(form, "for safety, this kind of target is not accepted from the agent's API", untrustedHint)
	}
	return nil
}

const untrustedHint = "give it as an argument, or run as a user that can read the agent's files"

func (p *parser) add(t Target) error {
	if p.seen[t.identity()] {
		return nil
	}
	p.seen[t.identity()] = true
	p.targets = append(p.targets, t)
	if t.kind != KindAddress {
		p.names++
	}
	switch {
	case p.origin != fromList && len(p.targets) > MaxTargets:
		return overLimit(MaxTargets, "targets")
	case p.names > MaxTargets:
		return overLimit(MaxTargets, "names in a list")
	case len(p.targets) > MaxAddresses:
		return overLimit(MaxAddresses, "addresses")
	}
	return nil
}

// readQuoted reads what is inside the quotes as a list of its own, since people
// write "A, B" as one element.
func (p *parser) readQuoted(text string) (rest string, err error) {
	const maxDepth = 4
	inside, rest, ok := cutQuoted(text)
	switch {
	case !ok || p.quotes == maxDepth:
		_, size := utf8.DecodeRuneInString(text)
		return "", badTarget(text[size:size+wordEnd(text[size:])], "the quote before it is never closed", "close the quote")
	case wordEnd(rest) > 0:
		return "", badTarget(inside, "text follows the closing quote", "put the whole target inside the quotes")
	}
	outerLists := p.openLists
	p.quotes++
	p.openLists = 0
	err = p.readAll(inside)
	if err == nil && p.openLists > 0 {
		err = badTarget(inside, `a "[" is never closed`, `add the "]"`)
	}
	p.quotes--
	p.openLists = outerLists
	return rest, err
}

// cutQuoted splits text that starts with a quote at the matching one.
func cutQuoted(text string) (inside, rest string, ok bool) {
	opening, start := utf8.DecodeRuneInString(text)
	closing := string(closingQuote(opening))
	for i := start; i < len(text); i++ {
		switch {
		case strings.HasPrefix(text[i:], closing):
			inside, rest = text[start:i], text[i+len(closing):]
			if opening == '"' {
				inside = unescape(inside)
			}
			return inside, rest, true
		case text[i] == '\\' && opening == '"':
			i++
		case strings.HasPrefix(text[i:], "{{"): // a template has quotes of its own
			end := strings.Index(text[i:min(len(text), i+maxTemplateBytes)], "}}")
			i += max(end, 0)
		}
	}
	return "", "", false
}

// unescape undoes JSON's escapes, but leaves a Windows path such as C:\temp alone.
func unescape(text string) string {
	var decoded string
	if json.Unmarshal([]byte(`"`+text+`"`), &decoded) == nil && !strings.ContainsFunc(decoded, unicode.IsControl) {
		return decoded
	}
	return strings.ReplaceAll(text, `\"`, `"`)
}

// closingQuote returns 0 for a rune that opens no quote. Editors and web pages
// put in the curly ones.
func closingQuote(opening rune) rune {
	switch opening {
	case '"', '\'':
		return opening
	case '“':
		return '”'
	case '‘':
		return '’'
	}
	return 0
}

// cutJoinFlag removes a leading -retry-join or -join, as Consul's command line has them.
func cutJoinFlag(text string) (rest string, ok bool) {
	if !strings.HasPrefix(text, "-") {
		return text, false
	}
	head := text[:min(len(text), len("--retry-join="))]
	flag, _, hasValue := strings.Cut(head[:wordEnd(head)], "=")
	if name := strings.TrimLeft(flag, "-"); name != "retry-join" && name != "join" {
		return text, false
	}
	if hasValue {
		return text[len(flag)+1:], true
	}
	return text[len(flag):], true
}

// startsBracketedHost tells "[::1]" and "[host]:8301" from the start of a list.
func startsBracketedHost(text string) bool {
	if strings.HasPrefix(text, "[{{") {
		end := 1 + templateEnd(text[1:])
		return strings.HasPrefix(text[end:], "]:")
	}
	end := 1 + strings.IndexFunc(text[1:], func(r rune) bool {
		return isSeparator(r) || closingQuote(r) != 0 || strings.ContainsRune("[]=/", r)
	})
	if text[end] != ']' {
		return false
	}
	return strings.Count(text[:end], ":") > 1 || strings.HasPrefix(text[end:], "]:")
}

// wordEnd returns the length of the word that text starts with.
func wordEnd(text string) int {
	inBrackets := false
	for i, r := range text {
		switch {
		case isSeparator(r), r == '#', r == ']' && !inBrackets:
			return i
		case r == '[', r == ']':
			inBrackets = r == '['
		}
	}
	return len(text)
}

func lineEnd(text string) int {
	if i := strings.IndexAny(text, "\r\n"); i >= 0 {
		return i
	}
	return len(text)
}

func lineNumber(before string) int {
	return 1 + strings.Count(before, "\n") + strings.Count(before, "\r") - strings.Count(before, "\r\n")
}

func isSeparator(r rune) bool { return r == ',' || r == ';' || isBlank(r) }

// isBlank includes what copying and pasting leaves behind unseen: a byte-order
// mark, a zero-width space, and DOS's end-of-file mark.
func isBlank(r rune) bool {
	return unicode.IsSpace(r) || r == '\ufeff' || r == '\u200b' || r == '\x1a'
}

// isPrintable reports whether text can go on a terminal as it is.
func isPrintable(text string) bool {
	return utf8.ValidString(text) && !strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsPrint(r) })
}
