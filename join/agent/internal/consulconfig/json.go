package consulconfig

import (
	"bytes"
	"encoding/json"
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// maxValues bounds the memory for one file, and is well above the limit on targets.
const maxValues = 20_000

// jsonReader uses encoding/json, as Consul does. HCL's own JSON parser stops
// without a word at a missing comma.
type jsonReader struct {
	decoder *json.Decoder
	text    []byte
	counted int64 // the offset that at.line was counted up to
	at      place
	values  int // of settings, so far
}

// skipped takes any JSON value and keeps nothing.
type skipped struct{}

func (*skipped) UnmarshalJSON([]byte) error { return nil }

func parseJSON(name string, text []byte, depth Depth) (found []assignment, whole tree, err error) {
	r := jsonReader{decoder: json.NewDecoder(bytes.NewReader(text)), text: text, at: place{name, 1}}
	r.decoder.UseNumber()
	// The decoder would change such bytes without a word, in a path or a token.
	if !utf8.Valid(text) {
		r.advance(int64(bytes.IndexRune(text, utf8.RuneError)))
		return nil, nil, r.at.errorf(notUTF8)
	}
	if depth == WithContents {
		err = json.Unmarshal(text, &whole)
	} else {
		err = json.Unmarshal(text, &skipped{})
	}
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		r.advance(max(syntax.Offset-1, 0))
		if strings.Contains(syntax.Error(), "max depth") {
			return nil, nil, r.at.errorf("nested too deeply; look for brackets that are never closed")
		}
		return nil, nil, r.at.errorf("not valid JSON; look here and just above for a comment, " +
			"or a missing or extra comma, quote or bracket")
	}
	if start := bytes.TrimSpace(text); start[0] != '{' && start[0] != 'n' {
		return nil, nil, r.at.errorf("the JSON must be one object; put the settings in braces")
	}
	found, err = r.block("", 0)
	return found, whole, err
}

func (r *jsonReader) advance(offset int64) {
	r.at.line += bytes.Count(r.text[r.counted:offset], []byte("\n"))
	r.counted = offset
}

// next can't fail, since the syntax has been checked.
func (r *jsonReader) next() json.Token {
	tok, _ := r.decoder.Token()
	r.advance(r.decoder.InputOffset())
	return tok
}

// block reads an object, or a list of objects, which is how HCL's tools write a block.
func (r *jsonReader) block(k Key, depth int) ([]assignment, error) {
	if depth > maxDepth {
		return nil, tooDeep(r.at)
	}
	switch r.next() {
	case nil:
		return nil, nil
	case json.Delim('{'):
		return r.members(k, depth)
	case json.Delim('['):
		var found []assignment
		for r.decoder.More() {
			inner, err := r.block(k, depth+1)
			if err != nil {
				return nil, err
			}
			found = append(found, inner...)
		}
		r.next()
		return found, nil
	}
	return nil, notBlock(r.at, k)
}

func (r *jsonReader) members(parent Key, depth int) ([]assignment, error) {
	// In JSON a repeated name replaces the earlier value, even a list.
	var values [][]assignment
	index := map[string]int{}
	for r.decoder.More() {
		name, _ := r.next().(string)
		var found []assignment
		switch k, role := parent.child(name); role {
		case roleIgnored:
			_ = r.decoder.Decode(&skipped{})
			continue
		case roleBlock:
			var err error
			found, err = r.block(k, depth+1)
			if err != nil {
				return nil, err
			}
		case roleSetting:
			found = r.setting(k)
			if r.values > maxValues {
				return nil, r.at.errorf("the settings up to %s hold more than %d values, which is the limit; shorten the list", k, maxValues)
			}
		}
		if i, repeated := index[name]; repeated {
			values[i] = found
		} else {
			index[name] = len(values)
			values = append(values, found)
		}
	}
	r.next()
	return slices.Concat(values...), nil
}

func (r *jsonReader) setting(k Key) []assignment {
	tok := r.next()
	if tok != json.Delim('[') {
		return r.add(nil, k, tok, shapeString, shapeBare)
	}
	var found []assignment
	for r.decoder.More() && r.values <= maxValues {
		tok = r.next()
		if len(found) == 0 && !r.decoder.More() {
			found = r.add(found, k, tok, shapeString, shapeBare) // Consul takes a list of one for its element
		} else {
			found = r.add(found, k, tok, shapeElement, shapeOther)
		}
	}
	r.next()
	return found
}

func (r *jsonReader) add(found []assignment, k Key, tok json.Token, ifString, ifBare shape) []assignment {
	r.values++
	a := assignment{place: r.at, key: k, shape: shapeOther}
	switch v := tok.(type) {
	case nil:
		return found
	case string:
		a.shape, a.text = ifString, v
	case json.Number:
		a.shape, a.text = ifBare, v.String()
	case bool:
		a.shape, a.text = ifBare, strconv.FormatBool(v)
	default:
		r.skipNested()
	}
	return append(found, a)
}

// skipNested reads to the end of an object or list that has just opened.
func (r *jsonReader) skipNested() {
	for depth := 1; depth > 0; {
		switch r.next() {
		case json.Delim('{'), json.Delim('['):
			depth++
		case json.Delim('}'), json.Delim(']'):
			depth--
		}
	}
}

// blankTrailingCommas keeps every offset, so that errors keep their lines.
func blankTrailingCommas(text []byte) []byte {
	if json.Valid(text) {
		return text
	}
	stringOrComma := regexp.MustCompile(`"(?:[^"\\]|\\.)*"?|,\s*[\]}]`)
	return stringOrComma.ReplaceAllFunc(text, func(match []byte) []byte {
		if match[0] == ',' {
			return append([]byte{' '}, match[1:]...)
		}
		return match
	})
}
