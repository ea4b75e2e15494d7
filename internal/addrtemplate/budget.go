package addrtemplate

import (
	"fmt"
	"strconv"
	"strings"
	"text/template"

	"github.com/hashicorp/go-sockaddr"
)

// maxBuiltBytes bounds the text that one run builds, whether it prints it or not.
const maxBuiltBytes = 4 << 20

// boundedFuncs replaces each function whose result can be longer than its
// arguments. They share one budget, which is checked before the text is made.
func boundedFuncs() template.FuncMap {
	left := int64(maxBuiltBytes)
	spend := func(estimate int64, build func() string) (string, error) {
		if estimate > left {
			return "", ErrTooLarge
		}
		text := build()
		left -= int64(len(text))
		return text, nil
	}
	bounded := func(build func(...any) string) func(...any) (string, error) {
		return func(args ...any) (string, error) {
			return spend(int64(len(args))*longest(args), func() string { return build(args...) })
		}
	}
	return template.FuncMap{
		"print": bounded(fmt.Sprint), "println": bounded(fmt.Sprintln),
		"html": bounded(template.HTMLEscaper), "js": bounded(template.JSEscaper), "urlquery": bounded(template.URLQueryEscaper),
		"printf": func(format string, args ...any) (string, error) {
			uses := int64(max(strings.Count(format, "%"), len(args)))
			return spend(int64(len(format))+uses*(longest(args)+widest(format)), func() string { return fmt.Sprintf(format, args...) })
		},
		"join": func(attribute, separator string, addrs sockaddr.IfAddrs) (string, error) {
			var failure error
			text, err := spend(int64(len(addrs))*int64(len(separator)), func() (text string) {
				text, failure = sockaddr.JoinIfAddrs(attribute, separator, addrs)
				return text
			})
			if err != nil {
				return "", err
			}
			return text, failure
		},
	}
}

func longest(args []any) int64 {
	most := 0
	for _, arg := range args {
		text, isText := arg.(string)
		if !isText {
			text = fmt.Sprint(arg)
		}
		most = max(most, len(text))
	}
	return int64(most)
}

// widest gives the most padding that one verb of a format can ask for.
func widest(format string) int64 {
	const fmtLimit = 1e6
	if strings.Contains(format, "*") {
		return fmtLimit
	}
	var most int64
	for number := range strings.FieldsFuncSeq(format, func(r rune) bool { return r < '0' || r > '9' }) {
		width, _ := strconv.ParseInt(number, 10, 32) // the largest, if it is out of range
		most = max(most, min(width, fmtLimit))
	}
	return most
}
