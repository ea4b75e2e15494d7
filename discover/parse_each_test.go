package discover_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/consul-join/consul-join/discover"
)

func TestABadElementOfConsulsListSpoilsOnlyItself(t *testing.T) {
	for element, says := range map[string]string{
		"http://192.0.2.2:8301": "http://192.0.2.2:8301",
		"192.0.2.256":           "192.0.2.256",
		"[":                     "never closed",
		"exec=id":               "not accepted from the agent",
		"provider=aws secret_access_key=sesame two":   "item 3",
		"provider=aws tag_key=hidden":                 "hides part",
		"provider=aws region={{GetPrivateIP}}":        "a template in a value",
		"secret_access_key=hidden":                    "secret_access_key=",
		"{{ " + strings.Repeat("print ", 1000) + "}}": "4096 bytes",
	} {
		targets, err := discover.ParseEach(discover.ParseUntrusted, element, a, a)
		if err != nil || len(targets) != 2 || targets[0].Kind() != discover.KindInvalid || targets[1].String() != a || !targets[1].Optional() {
			t.Fatalf("%.40q: got %v and %v", element, targets, err)
		}
		result := new(discover.Resolver).Resolve(t.Context(), targets[0])
		wantError(t, result, says)
		if _, final := errors.AsType[*discover.ParseError](result.Err); !final || strings.Contains(fmt.Sprintf("%#v %v", targets, result.Err), "sesame") {
			t.Errorf("%.40q: got %#v", element, result.Err)
		}
		if _, err := discover.ParseEach(discover.ParseUntrusted, element, ""); err == nil {
			t.Errorf("%.40q alone was accepted", element)
		}
	}
}

func TestNamesThatConsulCensorsAreRestored(t *testing.T) {
	for _, name := range []string{"consul.turkey.test", "Token-Ring:8301", "secretary", "_gossip._tcp.keys.test"} {
		got, err := discover.ParseUntrusted(name + "=hidden")
		if err != nil || len(got) != 1 || got[0] != parseOne(t, name) {
			t.Errorf("%s: got %v and %v", name, got, err)
		}
	}
}

func TestYAMLDocuments(t *testing.T) {
	for _, content := range []string{
		"---\n- " + a + "\n- '" + b + "'\n",
		"%YAML 1.2\n--- # servers\n- " + a + "\n---\n- " + b + "\n...\n",
		"--- [" + a + ", " + b + "]",
	} {
		wantEndpoints(t, resolve(t, new(discover.Resolver), "file="+writeFile(t, content, 0o600)), a, b)
	}
}

func TestATemplateThatKeepsGrowingIsRefused(t *testing.T) {
	for _, step := range []string{
		`print $a $a`, `println $a $a`, `printf "%s%[1]s" $a`, `printf "%999999s%999999[1]s" $a`, `printf "%*s" 999999 $a`,
		`html $a $a`, `js $a`, `urlquery $a $a`, `print (join "address" $a $) $a $a`,
	} {
		result := resolve(t, new(discover.Resolver), `{{ $a := "\\" }}{{ range 100 }}{{ $a = `+step+` }}{{ end }}`)
		if !errors.Is(result.Err, discover.ErrLimit) {
			t.Errorf("%s: got %v", step, result.Err)
		}
	}
	wantEndpoints(t, resolve(t, new(discover.Resolver), `{{ printf "%s.%d:8301" (print "192.0" ".2") 1 }}`), "192.0.2.1:8301")
}
