package main

import (
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"html"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/consul-join/consul-join/discover"
)

const hiddenMark = "(hidden)"

// secrets returns every value that an error must not show: those of keys not
// known to be harmless, and credentials that the SDKs take from the environment.
func secrets(config map[string]string, environment []string) []string {
	var found []string
	for key, value := range config {
		if _, err := strconv.ParseBool(value); err == nil || isHarmless(key) {
			continue
		}
		found = append(found, value)
		// An SDK may show a URL in parts.
		if u, err := url.Parse(value); err == nil && u.Host != "" {
			password, _ := u.User.Password()
			found = append(found, u.User.Username(), password, u.RawQuery)
		}
	}
	const shortestCredential = 8 // shorter values of such variables are switches
	secretName := regexp.MustCompile(`(?i)secret|token|passw|key|credential`)
	for _, entry := range environment {
		if name, value, _ := strings.Cut(entry, "="); secretName.MatchString(name) && len(value) >= shortestCredential {
			found = append(found, value)
		}
	}
	return slices.DeleteFunc(found, func(value string) bool { return value == "" })
}

// isHarmless asks consul-join's own list: a key is harmless if a target shows it.
func isHarmless(key string) bool {
	if key == "provider" {
		return true
	}
	probe := "provider=x " + key + "=x"
	targets, err := discover.Parse(probe)
	return err == nil && len(targets) == 1 && targets[0].String() == probe
}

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

// censor returns message as one printable line, without the secrets in any of
// the forms in which SDKs and servers echo them.
func censor(message string, secrets []string) string {
	// Bytes are marked first and replaced last, since matches may overlap.
	hide := make([]bool, len(message))
	mark := func(from, to int) {
		for i := from; i < to; i++ {
			hide[i] = true
		}
	}
	folded := lowerASCII(message)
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
	for _, shape := range credentialShapes {
		for _, match := range regexp.MustCompile(shape).FindAllStringSubmatchIndex(message, -1) {
			mark(match[3], match[1])
		}
	}

	var out strings.Builder
	for i, r := range message {
		switch {
		case hide[i] && (i == 0 || !hide[i-1]):
			out.WriteString(hiddenMark)
		case hide[i]:
		case unicode.IsPrint(r):
			out.WriteRune(r)
		default:
			out.WriteByte(' ')
		}
	}
	return strings.Join(strings.Fields(out.String()), " ")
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
