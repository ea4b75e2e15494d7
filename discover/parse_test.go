package discover_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/consul-join/consul-join/discover"
)

const (
	a = "192.0.2.1"
	b = "192.0.2.2"
)

// hostLists read alike from every source.
var hostLists = []struct {
	want  []string
	typed []string
}{
	{[]string{a, b}, []string{
		a + "," + b, a + ", " + b + " ", a + ",," + b + ",", a + " " + b, a + "\t" + b, a + ";" + b,
		a + "\n" + b + "\n", a + "\r\n" + b + "\r\n", a + "\r" + b, a + "\u00a0" + b, "\ufeff" + a + "\n" + b,
		`["` + a + `", "` + b + `"]`, `['` + a + `', '` + b + `']`, "[" + a + ", " + b + "]", "[" + a + "," + b + "]",
		`'` + a + `' "` + b + `"`, `"` + a + ", " + b + `"`, "“" + a + "”, ‘" + b + "’", "[\n  \"" + a + "\",\n  \"" + b + "\",\n]\n",
		"-retry-join " + a + " -retry-join=" + b, "--join=" + a + ` -join "` + b + `"`,
		"- " + a + "\n- " + b, "# servers\n" + a + " # rack 1, it's old\n\n" + b + "#new",
		"// servers\n[" + a + ", // rack 1\n" + b + "]",
	}},
	{[]string{a}, []string{a + " " + a, "::ffff:" + a, a + " [::ffff:" + a + "]", "[" + a + "]", "dns+" + a}},
	{[]string{a + ":8301"}, []string{"node1/" + a + ":8301", "[" + a + "]:8301", "[" + a + ":8301]", "[::ffff:" + a + "]:8301"}},
	{[]string{a + ":8500", a + ":8300", a + ":8600", a + ":8302"}, []string{a + ":8500 " + a + ":8300 " + a + ":8600 " + a + ":8302"}},
	{[]string{"2001:db8::1"}, []string{"2001:DB8:0::1", "[2001:db8::1]", "2001:db8::1 [2001:db8::1]", "[[2001:db8::1]]"}},
	{[]string{a, "[2001:db8::1]:8301"}, []string{"[" + a + ", [2001:db8::1]:8301]", a + " node1/[2001:db8::1]:8301"}},
}

var otherTargets = []struct {
	typed string
	kind  discover.Kind
	want  string
}{
	{"Consul.Example.TEST.", discover.KindName, "consul.example.test."},
	{"consul.example.test.:8301", discover.KindName, "consul.example.test.:8301"},
	{"[consul.example.test]", discover.KindName, "consul.example.test"},
	{"[consul.example.test]:8301", discover.KindName, "consul.example.test:8301"},
	{"dns+consul.example.test:8301", discover.KindName, "consul.example.test:8301"},
	{"consul_1", discover.KindName, "consul_1"},
	{"10.0.0.1.example.test", discover.KindName, "10.0.0.1.example.test"},
	{"dns+_a._tcp.example.test", discover.KindName, "dns+_a._tcp.example.test"},
	{"[fe80::1%eth0]:8301", discover.KindAddress, "[fe80::1%eth0]:8301"},
	{"_gossip._tcp.example.test", discover.KindSRV, "_gossip._tcp.example.test"},
	{"dnssrv+_gossip._tcp.example.test:1", discover.KindSRV, "_gossip._tcp.example.test:1"},
	{"DNSSRV+consul.service.consul:8301", discover.KindSRV, "dnssrv+consul.service.consul:8301"},
	{`{{ GetInterfaceIP "eth0" }}`, discover.KindTemplate, `{{ GetInterfaceIP "eth0" }}`},
	{`["{{ GetInterfaceIP \"eth0\" }}:8301"]`, discover.KindTemplate, `{{ GetInterfaceIP "eth0" }}:8301`},
	{`"{{ GetInterfaceIP "eth0" }}"`, discover.KindTemplate, `{{ GetInterfaceIP "eth0" }}`},
	{`[{{ GetPrivateIP }}]:8301`, discover.KindTemplate, `{{ GetPrivateIP }}:8301`},
	{`{{ range . }}{{ attr "address" . }}, {{ end }}:1`, discover.KindTemplate, `{{ range . }}{{ attr "address" . }}, {{ end }}:1`},
	{`{{ $ip := GetPrivateIP }} {{ $ip }}`, discover.KindTemplate, `{{ $ip := GetPrivateIP }} {{ $ip }}`},
	{"file=/etc/servers", discover.KindFile, "file=/etc/servers"},
	{"[file=/etc/servers]", discover.KindFile, "file=/etc/servers"},
	{"file=/etc/my servers.txt", discover.KindFile, `file="/etc/my servers.txt"`},
	{`"file=C:\temp\My Files\new"`, discover.KindFile, `file="C:\\temp\\My Files\\new"`},
	{`file='a, b'`, discover.KindFile, `file="a, b"`},
	{"exec=find-servers", discover.KindExec, "exec=find-servers"},
	{`exec="/opt/my tools/find"`, discover.KindExec, "exec='/opt/my tools/find'"},
	{"exec=find-servers --tags a,b", discover.KindExec, "exec=find-servers (arguments hidden)"},
	{`provider=k8s label_selector="app=consul,component=server"`, discover.KindProvider, `provider=k8s label_selector="app=consul,component=server"`},
	{`["provider=k8s label_selector=\"app=consul\""]`, discover.KindProvider, `provider=k8s label_selector="app=consul"`},
	{"[provider=aws tag_value=a,b]", discover.KindProvider, "provider=aws tag_value=a,b"},
	{"tag_key=role provider=aws", discover.KindProvider, "provider=aws tag_key=role"},
	{"provider = aws\n  tag_key=role\n  region=r\n", discover.KindProvider, "provider=aws region=r tag_key=role"},
	{"provider=aws secret_access_key=x region=r", discover.KindProvider, "provider=aws region=r (other keys hidden)"},
}

func texts(targets []discover.Target) []string {
	var out []string
	for _, target := range targets {
		out = append(out, target.String())
	}
	return out
}

func parseOne(t *testing.T, text string) discover.Target {
	t.Helper()
	targets, err := discover.Parse(text)
	if err != nil || len(targets) != 1 {
		t.Fatalf("Parse(%q) = %v, %v; want one target", text, targets, err)
	}
	return targets[0]
}

func checkParse(t *testing.T, want []string, typed ...string) {
	t.Helper()
	targets, err := discover.Parse(typed...)
	if diff := cmp.Diff(want, texts(targets)); err != nil || diff != "" {
		t.Errorf("Parse(%q): error %v, targets (-want +got):\n%s", typed, err, diff)
	}
}

func TestParseLists(t *testing.T) {
	for _, list := range hostLists {
		for _, typed := range list.typed {
			checkParse(t, list.want, typed)
		}
	}
	checkParse(t, nil)
	checkParse(t, nil, "", " \t\r\n", "[]", `""`, ",")
	checkParse(t, []string{a, b}, "-retry-join", a, "-retry-join="+b, a)
	checkParse(t, []string{a, b}, "["+a+",", b+"]")
	checkParse(t, []string{"file=/x", "consul.test", "file=/y", a}, "file=/x consul.test file=/y,"+a)
	checkParse(t, []string{"{{ GetPrivateIP }}:1", "{{ GetPublicIP }}", a}, "{{ GetPrivateIP }}:1,{{ GetPublicIP }} "+a)
	checkParse(t, []string{a, "provider=aws region=r", "provider=gce", b}, a+", provider=aws region=r\nprovider=gce\n"+b)
	checkParse(t, []string{"provider=aws region=r", b}, "-retry-join provider=aws region=r -retry-join "+b)
	checkParse(t, []string{"provider=aws region=r", b}, `-retry-join="provider=aws region=r" -retry-join `+b)
}

func TestParseForms(t *testing.T) {
	for _, tt := range otherTargets {
		if got := parseOne(t, tt.typed); got.String() != tt.want || got.Kind() != tt.kind {
			t.Errorf("Parse(%q) = %s of kind %d, want %s of kind %d", tt.typed, got, got.Kind(), tt.want, tt.kind)
		}
	}
}

func TestIPv6ThatEndsLikeAPort(t *testing.T) {
	bare := parseOne(t, "2001:db8::1:8301")
	if bare.String() != "2001:db8::1:8301" || !strings.Contains(bare.Warning(), "[2001:db8::1]:8301") {
		t.Errorf("got %s with warning %q", bare, bare.Warning())
	}
	for _, clear := range []string{"[2001:db8::1:8301]", "[2001:db8::1]:8301", "2001:db8::8301", "2001:db8::1:1", a + ":8301"} {
		if warning := parseOne(t, clear).Warning(); warning != "" {
			t.Errorf("%s: needless warning %q", clear, warning)
		}
	}
}

var badTargets = []struct{ typed, text, says string }{
	{"http://" + a + ":8500", "http://" + a + ":8500", "the Address option"},
	{"http-addr=" + a + ":8500", "http-addr=" + a + ":8500", "the Address option"},
	{"tcp://" + a, "tcp://" + a, "not a URL"},
	{"192.0.2,1", "192.0.2,1", "comma"},
	{"192.0.2.256", "192.0.2.256", "0 to 255"},
	{"192.0.2.l", "192.0.2.l", "0 to 255"},
	{"192.0.02.1", "192.0.02.1", "leading zero"},
	{"192.0.2.1.", "192.0.2.1.", "four numbers"},
	{"0x7f000001", "0x7f000001", "IPv4"},
	{"192.0.2.0/24", "192.0.2.0/24", "network"},
	{"2001:db8::/32", "2001:db8::/32", "network"},
	{a + ":99999", a + ":99999", "1 to 65535"},
	{a + ":0", a + ":0", "1 to 65535"},
	{a + ":", a + ":", "port is missing"},
	{a + " 8301", "8301", "HOST:PORT"},
	{":8301", ":8301", "host is missing"},
	{"2001:db8::1:18301", "2001:db8::1:18301", "[ADDRESS]:PORT"},
	{"0.0.0.0", "0.0.0.0", "no single host"},
	{"224.0.0.1", "224.0.0.1", "no single host"},
	{"consul..test", "consul..test", "empty part"},
	{"bücher.test", "bücher.test", "xn--"},
	{"a\x1b[2J", "a\ufffd[2J", "can't hold"},
	{"$SERVERS", "$SERVERS", "not expanded"},
	{"/etc/servers", "/etc/servers", "file=PATH"},
	{"-retry-join-wan=" + a, "-retry-join-wan=...", "the WAN option"},
	{"dnssrv+" + a, "dnssrv+" + a, "no SRV"},
	{`"` + a, a, "never closed"},
	{"[" + a + ", " + b, "[", "never closed"},
	{"{{ GetPrivateIp }}", "{{ GetPrivateIp }}", "not defined"},
	{"{{ GetPrivateIP", "{{ GetPrivateIP", "unclosed"},
	{"{{ GetPrivateIP }}:x", "{{ GetPrivateIP }}:x", "1 to 65535"},
	{"file=", "file=", "missing"},
	{"exec=", "exec=", "missing"},
	{"exec=list | head", "exec=...", "without a shell"},
	{"provider=k8s label_selector=app=consul", "provider=k8s ...", `KEY="VALUE`},
	{"provider=aws region=a region=b", "provider=aws ...", "repeats"},
	{"provider=aws tag_value='a'", "provider=aws ...", "single quotes"},
}

func TestParseErrors(t *testing.T) {
	for _, tt := range badTargets {
		targets, err := discover.Parse(b, tt.typed)
		bad, ok := errors.AsType[*discover.ParseError](err)
		if !ok || targets != nil || bad.Text != tt.text || !strings.Contains(err.Error(), tt.says) {
			t.Errorf("Parse(%q) = %v, %v; want an error about %q that says %q", tt.typed, targets, err, tt.text, tt.says)
		}
	}
}

func TestProviderSplitByTheShell(t *testing.T) {
	_, err := discover.Parse("provider=aws", "tag_key=role")
	if err == nil || !strings.Contains(err.Error(), "quote the whole expression") || strings.Contains(err.Error(), "role") {
		t.Errorf("got %v", err)
	}
}

const secret = "Zm9vS3cr3t"

func TestErrorsHoldNoSecret(t *testing.T) {
	for _, typed := range []string{
		"secret_access_key=S", "S==", "http://user:S@host", "https://host/?token=S", "user:S@host", "-token=S", "http-addr=http://u:S@h",
		"provider=aws secret_access_key=a S", "provider=aws secret_access_key=S=", `provider=aws secret_access_key="S`,
		"provider=aws S=1 S=2", "provider=S", `"provider=aws secret_access_key=S`, `"provider=aws api_token="S""`,
		`"exec=find S"x`, "exec=find 'S", "exec=find S | x", "exec=TOKEN=S find", "Provider=aws,secret=S",
	} {
		typed = strings.ReplaceAll(typed, "S", secret)
		_, err := discover.Parse(typed)
		if err == nil || strings.Contains(strings.ToLower(fmt.Sprintf("%v %#v", err, err)), strings.ToLower(secret)) {
			t.Errorf("Parse(%q): %v", typed, err)
		}
	}
}

func TestPrintedTargetsHoldNoSecret(t *testing.T) {
	for _, typed := range []string{"provider=aws secret_access_key=S", "provider=os auth_url=https://u:S@h", "provider=aws S=1", "exec=find S"} {
		target := parseOne(t, strings.ReplaceAll(typed, "S", secret))
		inside := struct{ unexported discover.Target }{target}
		for _, verb := range []string{"%v", "%+v", "%#v", "%s", "%q", "%d"} {
			if got := fmt.Sprintf(verb+verb+verb, target, &target, inside); strings.Contains(got, secret) {
				t.Errorf("%s shows %s", verb, got)
			}
		}
		if target == parseOne(t, strings.ReplaceAll(typed, "S", "other")) {
			t.Errorf("%s: targets with different secrets are equal", typed)
		}
		if _, err := discover.Parse(target.String()); err == nil {
			t.Errorf("%s parses, though a part is missing", target)
		}
	}
}

func TestParseUntrusted(t *testing.T) {
	fine := []string{a, "consul.test", "{{ GetPrivateIP }}", `provider=k8s label_selector="app=consul"`}
	if got, err := discover.ParseUntrusted(fine...); err != nil || !slices.Equal(texts(got), fine) {
		t.Errorf("got %v, %v", got, err)
	}
	for _, typed := range []string{
		"file=/etc/hosts", "EXEC=true", a + `, ["exec=true"]`, "-retry-join=file=x", "provider=k8s kubeconfig=/tmp/x",
		"provider=gce credentials_file=/x", "provider=aws endpoint=http://x.test", "provider=aliyun region=x.test/",
		"{{range 99999999999}}{{end}}",
	} {
		_, err := discover.ParseUntrusted(typed)
		if _, ok := errors.AsType[*discover.ParseError](err); !ok || !strings.Contains(err.Error(), "agent's API") {
			t.Errorf("ParseUntrusted(%q): %v", typed, err)
		}
	}
	for _, typed := range []string{"provider=aws tag_key=hidden tag_value=x", `provider=aws tag_key=hidden half"`} {
		if _, err := discover.ParseUntrusted(a, typed); !errors.Is(err, discover.ErrHidden) {
			t.Errorf("ParseUntrusted(%q): %v", typed, err)
		}
	}
}

// addressList returns n different addresses.
func addressList(n int) []string {
	list := make([]string, n)
	for i := range list {
		list[i] = fmt.Sprintf("10.0.%d.%d", i/256, i%256)
	}
	return list
}

func TestTargetLimit(t *testing.T) {
	full := addressList(discover.MaxTargets)
	if got, err := discover.Parse(slices.Concat(full, full)...); err != nil || len(got) != discover.MaxTargets {
		t.Errorf("at the limit: %d targets, %v", len(got), err)
	}
	if _, err := discover.Parse(append(full, a)...); !errors.Is(err, discover.ErrLimit) || !strings.Contains(err.Error(), "1024") {
		t.Errorf("past the limit: %v", err)
	}
}

func FuzzParse(f *testing.F) {
	for _, list := range hostLists {
		for _, typed := range list.typed {
			f.Add(typed)
		}
	}
	for _, tt := range otherTargets {
		f.Add(tt.typed)
	}
	for _, tt := range badTargets {
		f.Add(tt.typed)
	}
	f.Fuzz(func(t *testing.T, typed string) {
		untrusted, _ := discover.ParseUntrusted(typed)
		for _, target := range untrusted {
			if kind := target.Kind(); kind == discover.KindFile || kind == discover.KindExec {
				t.Errorf("ParseUntrusted accepts %s", target)
			}
		}
		targets, err := discover.Parse(typed)
		if err != nil && strings.ContainsAny(err.Error(), "\n\r\x1b") {
			t.Errorf("the error is not one plain line: %q", err)
		}
		for _, target := range targets {
			printed := target.String()
			if strings.ContainsAny(printed, "\n\r\x1b") {
				t.Errorf("%q is not one plain line", printed)
			}
			if strings.HasSuffix(printed, " hidden)") {
				continue
			}
			if again, err := discover.Parse(printed); err != nil || len(again) != 1 || again[0] != target {
				t.Errorf("%q parses back to %q, %v", printed, again, err)
			}
		}
	})
}
