package consulconfig

import (
	"errors"
	"regexp"
	"strconv"
	"strings"

	"github.com/hashicorp/hcl"
	"github.com/hashicorp/hcl/hcl/ast"
	"github.com/hashicorp/hcl/hcl/parser"
	"github.com/hashicorp/hcl/hcl/scanner"
	"github.com/hashicorp/hcl/hcl/token"
)

// maxDepth bounds the recursion of the parsers. Consul's own keys need fewer than ten levels.
const maxDepth = 100

// hclReader walks the syntax tree, which unlike a decoded map still knows its lines.
type hclReader struct {
	at    place
	found []assignment
}

func parseHCL(name string, text []byte, depth Depth) (found []assignment, whole tree, err error) {
	r := hclReader{at: place{name, 1}}
	// The library panics on some literals, and quotes them when it does.
	defer func() {
		if recover() != nil {
			found, whole, err = nil, nil, r.at.errorf("not valid HCL: a number or an escape is out of range; correct it")
		}
	}()
	if err := r.scan(text); err != nil {
		return nil, nil, err
	}
	syntax, err := parser.ParseDontErrorOnDuplicateKeys(text)
	if err != nil {
		r.at.line = errorLine(err)
		return nil, nil, r.at.errorf("not valid HCL; look here and just above for a missing comma, quote, = or bracket")
	}
	if err := r.block("", syntax.Node); err != nil {
		return nil, nil, err
	}
	if depth == WithContents {
		whole = treeOf(syntax)
	}
	return r.found, whole, nil
}

// treeOf gives as much as can be decoded. A bad literal outside the settings is no fault of the file.
func treeOf(syntax *ast.File) (whole tree) {
	defer func() { _ = recover() }()
	_ = hcl.DecodeObject(&whole, syntax)
	return whole
}

// scan finds what the parser mishandles: it recurses without limit, reports the
// last bad token rather than the first, and accepts a file cut off after "=".
func (r *hclReader) scan(text []byte) error {
	var problem string
	s := scanner.New(text)
	s.Error = func(_ token.Pos, message string) {
		if problem == "" {
			problem = message
		}
	}
	var open []int // the line of each bracket that is still open
	var last token.Token
	for {
		tok := s.Scan()
		r.at.line = max(tok.Pos.Line, 1)
		if problem != "" {
			return r.at.errorf("not valid HCL: %s", scanAdvice(problem))
		}
		switch tok.Type { //nolint:exhaustive // only nesting and the end matter here
		case token.COMMENT:
			continue
		case token.LBRACE, token.LBRACK:
			open = append(open, r.at.line)
			if len(open) > maxDepth {
				return tooDeep(r.at)
			}
		case token.RBRACE, token.RBRACK:
			open = open[:max(len(open)-1, 0)]
		case token.EOF:
			if len(open) > 0 {
				return place{r.at.file, open[len(open)-1]}.errorf("not valid HCL: a bracket opened here is never closed; close it")
			}
			if last.Type == token.ASSIGN {
				return place{r.at.file, last.Pos.Line}.errorf("not valid HCL: the file ends after =; add the value")
			}
			return nil
		}
		last = tok
	}
}

func tooDeep(at place) error {
	return at.errorf("nested more than %d levels deep, which is the limit; look for brackets that are never closed", maxDepth)
}

func scanAdvice(problem string) string {
	switch {
	case strings.Contains(problem, "UTF-8"), strings.Contains(problem, "null character"):
		return notUTF8
	case strings.Contains(problem, "escape"):
		return `a string has an unknown escape; write a backslash as \\`
	case strings.Contains(problem, "not terminated"):
		return "a string or comment that starts here never ends; close it"
	}
	return "a character is out of place; put text in plain double quotes, and write key = value"
}

// errorLine returns the innermost line in a parser error. Errors inside a list
// are flattened to text, where each level starts with its position.
func errorLine(err error) int {
	line := 0
	if posErr, ok := errors.AsType[*parser.PosError](err); ok {
		line = posErr.Pos.Line
	}
	nested := regexp.MustCompile(`^(?:At \d+:\d+: error while trying to parse \w+ within list: )+At (\d+):`)
	if match := nested.FindStringSubmatch(err.Error()); match != nil {
		line, _ = strconv.Atoi(match[1])
	}
	return line
}

func (r *hclReader) block(k Key, node ast.Node) error {
	switch node := node.(type) {
	case *ast.ObjectType:
		return r.block(k, node.List)
	case *ast.ObjectList:
		for _, item := range node.Items {
			if err := r.item(k, item.Keys, item.Val); err != nil {
				return err
			}
		}
	case *ast.ListType:
		for _, element := range node.List {
			if err := r.block(k, element); err != nil {
				return err
			}
		}
	default:
		return notBlock(r.at, k)
	}
	return nil
}

func notBlock(at place, k Key) error {
	return at.errorf("%s must be a block of settings, in braces", k)
}

// item reads `name = value`, `name { ... }` or `name "label" { ... }`.
func (r *hclReader) item(parent Key, names []*ast.ObjectKey, value ast.Node) error {
	r.at.line = names[0].Pos().Line
	name, _ := names[0].Token.Value().(string)
	k, role := parent.child(name)
	switch {
	case role == roleIgnored:
	case role == roleBlock && len(names) > 1:
		return r.item(k, names[1:], value)
	case role == roleBlock:
		return r.block(k, value)
	default:
		list, isList := value.(*ast.ListType)
		if isList && len(list.List) == 1 {
			value, isList = list.List[0], false // Consul takes a list of one for its element
		}
		if isList {
			for _, element := range list.List {
				r.add(k, element, shapeElement, shapeOther)
			}
		} else {
			r.add(k, value, shapeString, shapeBare)
		}
	}
	return nil
}

func (r *hclReader) add(k Key, node ast.Node, ifString, ifBare shape) {
	r.at.line = node.Pos().Line
	a := assignment{place: r.at, key: k, shape: shapeOther}
	if literal, ok := node.(*ast.LiteralType); ok {
		switch v := literal.Token.Value().(type) {
		case string:
			a.shape, a.text = ifString, v
		case int64: // may have been written in hex or octal
			a.shape, a.text = ifBare, strconv.FormatInt(v, 10)
		default:
			a.shape, a.text = ifBare, literal.Token.Text
		}
	}
	r.found = append(r.found, a)
}
