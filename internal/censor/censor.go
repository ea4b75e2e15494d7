// Package censor takes secrets out of text that another program or a server wrote.
package censor

import (
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"html"
	"net/url"
	"regexp"
	"strconv"
	"strings"
)

// Mark stands where a secret was.
const Mark = "(hidden)"

// Secrets returns text without the secrets, in any of the forms in which
// programs and servers echo them. An empty secret hides nothing.
func Secrets(text string, secrets ...string) string { return hide(text, secrets, nil) }

// Credentials is Secrets, and also hides whatever is shaped like a credential.
func Credentials(text string, secrets ...string) string { return hide(text, secrets, credentialShapes) }

// credentialShapes match credentials that an SDK fetched or derived by itself,
// so that their values are not known here. Group 1 is what may stay.
var credentialShapes = []string{
	`(://)[^/\s@"]+@`,        // a URL's user and password
	`(://[^\s?"]+\?)[^\s"]+`, // a URL's query, which may be signed
	`(?i)\b((?:bearer|basic) +)[\w.~+/=-]{8,}`,
	`(?i)((?:secret|token|password|signature|credential|api_?key|access_?key(?:_?id)?)(?:=|"\s*:\s*"|:\b))[^\s"&,]+`,
	`()\b(?:AKIA|ASIA)[A-Z0-9]{16}\b`, // an AWS access key
	`()\beyJ[\w-]+\.[\w-]+\.[\w-]*`,   // a JSON web token
}

func hide(text string, secrets, shapes []string) string {
	// Bytes are marked first and replaced last, since matches may overlap.
	hidden := make([]bool, len(text))
	mark := func(from, to int) {
		for i := from; i < to; i++ {
			hidden[i] = true
		}
	}
	folded := lowerASCII(text)
	for _, secret := range secrets {
		for _, form := range encodings(secret) {
			form = lowerASCII(form)
			for from := 0; form != ""; from++ {
				i := strings.Index(folded[from:], form)
				if i < 0 {
					break
				}
				from += i
				mark(from, from+len(form))
			}
		}
	}
	for _, shape := range shapes {
		for _, match := range regexp.MustCompile(shape).FindAllStringSubmatchIndex(text, -1) {
			mark(match[3], match[1])
		}
	}

	var out strings.Builder
	for i := range len(text) {
		switch {
		case !hidden[i]:
			out.WriteByte(text[i])
		case i == 0 || !hidden[i-1]:
			out.WriteString(Mark)
		}
	}
	return out.String()
}

func encodings(secret string) []string {
	unquoted := func(quoted string) string { return quoted[1 : len(quoted)-1] }
	asJSON, _ := json.Marshal(secret) // can't fail for a string
	inJSON := unquoted(string(asJSON))
	inQuery := url.QueryEscape(secret)
	forms := []string{
		secret, unquoted(strconv.Quote(secret)), inJSON, strings.ReplaceAll(inJSON, "/", `\/`), html.EscapeString(secret),
		inQuery, strings.ReplaceAll(inQuery, "+", "%20"), url.QueryEscape(inQuery), url.PathEscape(secret),
		hex.EncodeToString([]byte(secret)),
	}
	// Inside a longer base64 text, as in HTTP's USER:PASSWORD, the secret may
	// start at any of three offsets. The characters at its ends depend on its
	// neighbours, and are left out.
	for offset := range 3 {
		shifted := append(make([]byte, offset), secret...)
		from, to := (offset*8+5)/6, len(shifted)*8/6
		if to-from < 4 {
			continue // would match by chance
		}
		for _, encoding := range []*base64.Encoding{base64.RawStdEncoding, base64.RawURLEncoding} {
			forms = append(forms, encoding.EncodeToString(shifted)[from:to])
		}
	}
	return forms
}

// lowerASCII keeps every byte in its place, which strings.ToLower does not.
func lowerASCII(text string) string {
	lower := []byte(text)
	for i, b := range lower {
		if 'A' <= b && b <= 'Z' {
			lower[i] = b + ('a' - 'A')
		}
	}
	return string(lower)
}
