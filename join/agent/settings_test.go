package agent

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode"
	"unicode/utf16"

	"github.com/google/go-cmp/cmp"

	"github.com/consul-join/consul-join/join/agent/internal/consulconfig"
)

const secret = "s3cr3t"

// files maps names to contents.
type files map[string]string

func (f files) write(t testing.TB) (dir string) {
	t.Helper()
	dir = t.TempDir()
	for name, text := range f {
		writeFile(t, filepath.Join(dir, name), text)
	}
	return dir
}

func writeFile(t testing.TB, name, text string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(name), 0o700))
	must(t, os.WriteFile(name, []byte(text), 0o600))
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func read(t *testing.T, options Options) *Profile {
	t.Helper()
	options.NoSearch = true
	p, err := Find(t.Context(), options)
	must(t, err)
	return p
}

func load(t *testing.T, paths ...string) *Profile {
	t.Helper()
	return read(t, Options{ConfigDirs: paths})
}

// describe lists what is set, as "Name=value" or "Name=value@file".
func describe(p *Profile, withFiles bool) string {
	var words []string
	add := func(name string, value any, file string) {
		if file != "" && withFiles {
			words = append(words, fmt.Sprintf("%s=%v@%s", name, value, filepath.Base(file)))
		} else if file != "" {
			words = append(words, fmt.Sprintf("%s=%v", name, value))
		}
	}
	for _, element := range p.config.List(consulconfig.RetryJoin) {
		add("RetryJoinLAN", element.Value, element.File)
	}
	for _, element := range p.config.List(consulconfig.RetryJoinWAN) {
		add("RetryJoinWAN", element.Value, element.File)
	}
	from := p.Origins
	add("HTTPAddr", p.API.Address, from.APIAddress)
	add("CAFile", p.API.CAFile, from.API.CAFile)
	add("CAPath", p.API.CAPath, from.API.CAPath)
	add("CertFile", p.API.CertFile, from.API.CertFile)
	add("KeyFile", p.API.KeyFile, from.API.KeyFile)
	add("TLSServerName", p.API.ServerName, from.ServerName)
	add("RecoveryToken", string(p.Tokens.Recovery), from.RecoveryToken)
	add("Encrypt", string(p.Gossip.Key), from.GossipKey)
	add("DataDir", p.DataDir, from.DataDir)
	add("SerfLANPort", p.Ports.LAN, from.LANPort)
	add("SerfWANPort", p.Ports.WAN, from.WANPort)
	add("AgentToken", string(p.Tokens.Own()), from.OwnToken)
	return strings.Join(words, " ")
}

func TestMerging(t *testing.T) {
	for name, tc := range map[string]struct {
		files files
		want  string
	}{
		"lists append in lexical order": {
			files{"9.json": `{"retry_join": ["c"]}`, "10.hcl": `retry_join = ["a", "b",]`, "a.hcl": `retry_join = ["d"]`},
			"RetryJoinLAN=a@10.hcl RetryJoinLAN=b@10.hcl RetryJoinLAN=c@9.json RetryJoinLAN=d@a.hcl",
		},
		"the last scalar wins, key by key": {
			files{"a.hcl": "ports { serf_lan = 1 serf_wan = 2 }", "b.json": `{"ports": {"serf_lan": 3, "serf_wan": null}}`},
			"SerfLANPort=3@b.json SerfWANPort=2@a.hcl",
		},
		"a later file clears a setting": {
			files{"a.hcl": `encrypt = "k" ports { serf_wan = 2 }`, "b.hcl": `encrypt = "" ports { serf_wan = -1 }`}, "",
		},
		"old names for the lists": {
			files{"a.hcl": `start_join = ["b"] retry_join = ["a"] start_join_wan = ["d"] retry_join_wan = ["c"]`},
			"RetryJoinLAN=a@a.hcl RetryJoinLAN=b@a.hcl RetryJoinWAN=c@a.hcl RetryJoinWAN=d@a.hcl",
		},
		"a string where the list belongs": {
			files{"a.hcl": `retry_join = "a"`, "b.json": `{"retry_join": "b"}`}, "RetryJoinLAN=a@a.hcl RetryJoinLAN=b@b.json",
		},
		"elements are left whole, and blank ones dropped": {
			files{"a.hcl": `retry_join = ["a, b", "", "provider=k8s x=\"y\""]`}, `RetryJoinLAN=a, b@a.hcl RetryJoinLAN=provider=k8s x="y"@a.hcl`,
		},
		"any key case": {
			files{"a.hcl": `Retry_Join = ["a"] PORTS { Serf_LAN = 1 }`, "b.json": `{"ACL": {"Tokens": {"AGENT_RECOVERY": "t"}}}`},
			"RetryJoinLAN=a@a.hcl RecoveryToken=t@b.json SerfLANPort=1@a.hcl",
		},
		"a repeated list appends in HCL":   {files{"a.hcl": "retry_join = [\"a\"]\nretry_join = [\"b\"]"}, "RetryJoinLAN=a@a.hcl RetryJoinLAN=b@a.hcl"},
		"a repeated list replaces in JSON": {files{"a.json": `{"retry_join": ["a"], "retry_join": ["b"]}`}, "RetryJoinLAN=b@a.json"},
		"empty files":                      {files{"a.hcl": "", "b.json": " \n", "c.hcl": "# nothing", "d.json": "{}", "e.json": "null"}, ""},
		"unknown keys, and known names inside them": {
			files{"a.hcl": `service { encrypt = "x" ports = 1 } "ports.http" = 1`, "b.json": `{"x": [[{"data_dir": 1}], true], "acl": {"enabled": true}}`}, "",
		},
		"other files and subdirectories": {
			files{"consul.env": "A=1", "a.hcl.bak": "{{", "a.HCL": "{{", "sub.hcl/a.hcl": `encrypt = "k"`}, "",
		},
		"labels as nesting":   {files{"a.hcl": `acl "tokens" { agent_master = "t" }`}, "RecoveryToken=t@a.hcl"},
		"blocks as lists":     {files{"a.json": `{"acl": [{"tokens": [{"agent_master": "t"}]}]}`, "b.hcl": `ports = [{ serf_lan = 1 }]`}, "RecoveryToken=t@a.json SerfLANPort=1@b.hcl"},
		"JSON in an HCL file": {files{"a.hcl": `{"retry_join": ["a,]",], "data_dir": "\/d",}`}, "RetryJoinLAN=a,]@a.hcl DataDir=/d@a.hcl"},
		"ports spelled other ways": {
			files{"a.hcl": `ports { serf_lan = 0x10 }`, "b.json": `{"ports": {"serf_wan": "8302"}}`}, "SerfLANPort=16@a.hcl SerfWANPort=8302@b.json",
		},
		"a heredoc": {files{"a.hcl": "encrypt = <<EOT\nk\nEOT\n"}, "Encrypt=k@a.hcl"},
		"the newer token name wins within a file": {
			files{"a.hcl": `acl { tokens { agent_recovery = "new" agent_master = "old" } } acl_agent_master_token = "older"`}, "RecoveryToken=new@a.hcl",
		},
		"a later file wins under any name": {
			files{"a.hcl": `acl { tokens { agent_recovery = "a" } }`, "b.hcl": `acl_agent_master_token = "b"`}, "RecoveryToken=b@b.hcl",
		},
		"no other token is for the API": {files{"a.hcl": `acl_token = "x" acl { tokens { master = "x" agent = "x" default = "x" } }`}, "AgentToken=x@a.hcl"},
	} {
		t.Run(name, func(t *testing.T) {
			if diff := cmp.Diff(tc.want, describe(load(t, tc.files.write(t)), true)); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestPathsAreReadInTheOrderGiven(t *testing.T) {
	dir := files{"z.conf": `encrypt = "z" retry_join = ["z"]`, "d/a.hcl": `encrypt = "a" retry_join = ["a"]`, "bare": `{"retry_join": ["b"]}`}.write(t)
	c := load(t, filepath.Join(dir, "z.conf"), filepath.Join(dir, "d"), filepath.Join(dir, "bare"))
	if diff := cmp.Diff("RetryJoinLAN=z RetryJoinLAN=a RetryJoinLAN=b Encrypt=a", describe(c, false)); diff != "" {
		t.Error(diff)
	}
}

func encodeUTF16(order binary.AppendByteOrder, text string) string {
	var out []byte
	for _, unit := range utf16.Encode([]rune(text)) {
		out = order.AppendUint16(out, unit)
	}
	return string(out)
}

func TestFilesAsEditorsSaveThem(t *testing.T) {
	const want = "RetryJoinLAN=192.0.2.1 RetryJoinLAN=consul.example.test HTTPAddr=https://127.0.0.1:8501 " +
		"CAFile=/etc/consul.d/ca.pem RecoveryToken=recovery-token Encrypt=gossip-key DataDir=/opt/données SerfLANPort=9301"
	for _, sample := range []string{"sample.hcl", "sample.json"} {
		data, err := os.ReadFile(filepath.Join("testdata", sample))
		must(t, err)
		text := string(data)
		crlf := strings.ReplaceAll(text, "\n", "\r\n")
		for form, text := range map[string]string{
			"plain":             text,
			"no final newline":  strings.TrimSpace(text),
			"CRLF":              crlf,
			"CR":                strings.ReplaceAll(text, "\n", "\r"),
			"UTF-8 with a mark": "\ufeff" + text,
			"UTF-16LE":          encodeUTF16(binary.LittleEndian, "\ufeff"+crlf),
			"UTF-16BE":          encodeUTF16(binary.BigEndian, "\ufeff"+text),
			"UTF-16LE unmarked": encodeUTF16(binary.LittleEndian, text),
			"UTF-16BE unmarked": encodeUTF16(binary.BigEndian, text),
		} {
			t.Run(sample+"/"+form, func(t *testing.T) {
				if diff := cmp.Diff(want, describe(load(t, files{sample: text}.write(t)), false)); diff != "" {
					t.Error(diff)
				}
			})
		}
	}
}

// brokenFiles put the secret on the broken line wherever they can.
var brokenFiles = []struct{ name, text, want string }{
	{"a.hcl", "\nencrypt = s3cr3t\n", "a.hcl:2: not valid HCL"},
	{"a.hcl", "\r\n\r\nencrypt = \"s3cr3t\nx = \"\n", "a.hcl:3: not valid HCL: a string or comment that starts here never ends"},
	{"a.hcl", "\nencrypt: \"s3cr3t\"", "a.hcl:2: not valid HCL: a character is out of place"},
	{"a.hcl", "encrypt = “s3cr3t”", "a.hcl:1: not valid HCL: a character is out of place"},
	{"a.hcl", `data_dir = "C:\s3cr3t"`, `write a backslash as \\`},
	{"a.hcl", "\n# caf\xe9 s3cr3t", "a.hcl:2: not valid HCL: this is not UTF-8"},
	{"a.hcl", "retry_join = [\n\"a\"\n\"s3cr3t\"]", "a.hcl:3: not valid HCL"},
	{"a.hcl", "x = [\n{\na = s3cr3t\n}]", "a.hcl:3: not valid HCL"},
	{"a.hcl", "\nacl {\n tokens { agent_master = \"s3cr3t\" }\n", "a.hcl:2: not valid HCL: a bracket opened here is never closed"},
	{"a.hcl", "\nencrypt = # s3cr3t\n", "a.hcl:2: not valid HCL: the file ends after ="},
	{"a.hcl", "\nencrypt = \"s3cr3t\\777\"", "a.hcl:2: not valid HCL"},
	{"a.hcl", "ports { http = 99999999999999999999 }", "a.hcl:1: not valid HCL"},
	{"a.hcl", "\nencrypt = [\"s3cr3t\", \"s3cr3t\"]", "a.hcl:2: encrypt must be one string"},
	{"a.hcl", "retry_join = [\n1]", "a.hcl:2: retry_join must be a list of quoted strings"},
	{"a.hcl", `retry_join { provider = "s3cr3t" }`, "a.hcl:1: retry_join must be a list"},
	{"a.hcl", `acl { tokens = "s3cr3t" }`, "a.hcl:1: acl.tokens must be a block"},
	{"a.hcl", `ports { http = "s3cr3t" }`, "a.hcl:1: ports.http must be a whole number"},
	{"a.hcl", `ports { serf_lan = 65536 }`, "ports.serf_lan must be a whole number"},
	{"a.hcl", `ports { serf_lan = "NaN" }`, "ports.serf_lan must be a whole number"},
	{"a.hcl", `verify_incoming = "s3cr3t"`, "verify_incoming must be true or false"},
	{"a.hcl", "\nports { http = -1 }", "a.hcl:2: ports.http is disabled"},
	{"a.hcl", "ports { http = 0 https = -1 }", "the agent has no API"},
	{"a.hcl", `client_addr = ""`, "client_addr gives no address"},
	{"a.hcl", `client_addr = "s3cr3t"`, "a.hcl:1: client_addr must hold IP addresses"},
	{"a.hcl", `addresses { http = "127.0.0.1:8500" }`, "addresses.http must hold IP addresses without ports"},
	{"a.hcl", `ports { http = -1 https = 1 } addresses { https = "unix:///s" }`, "HTTPS on a Unix socket"},
	{"a.hcl", `client_addr = "{{ s3cr3t }}"`, "client_addr is not a valid go-sockaddr template"},
	{"a.hcl", `client_addr = "{{ GetAllInterfaces | include \"s3cr3t\" \"x\" }}"`, "template in client_addr failed"},
	{"a.hcl", `client_addr = "{{ GetInterfaceIP \"s3cr3t\" }}"`, "client_addr gives no address"},
	{"a.hcl", `client_addr = "{{ range 999999999 }}s3cr3t{{ end }}"`, "more than 16 KiB"},
	{"a.json", "{\n\"encrypt\": \"s3cr3t\"\n\"retry_join\": []}", "a.json:3: not valid JSON"},
	{"a.json", "{\n\"encrypt\": s3cr3t}", "a.json:2: not valid JSON"},
	{"a.json", "{\n\"encrypt\": \"s3cr3t\",\n}", "a.json:3: not valid JSON"},
	{"a.json", "{\n\"encrypt\": \"s3cr3t\"", "a.json:2: not valid JSON"},
	{"a.json", "{}\n{\"encrypt\": \"s3cr3t\"}", "a.json:2: not valid JSON"},
	{"a.json", `["s3cr3t"]`, "must be one object"},
	{"a.json", "{\n\"data_dir\": \"/caf\xe9/s3cr3t\"}", "a.json:2: this is not UTF-8"},
	{"a.json", "{\"x\": [\n1],\n\"encrypt\": {\"s3cr3t\": [1]}}", "a.json:3: encrypt must be one string"},
	{"a.json", `{"retry_join": [["s3cr3t"]]}`, "retry_join must be a list"},
	{"a.json", `{"ports": 8500}`, "ports must be a block"},
	{"a.json", `{"ports": {"http": 85.5}}`, "ports.http must be a whole number"},
}

// faultOf gives why a path can't be read, or else why it gives no address for the API.
func faultOf(t *testing.T, path string) error {
	t.Helper()
	p, err := Find(t.Context(), Options{NoSearch: true, ConfigDirs: []string{path}})
	if err != nil {
		return err
	}
	return p.API.Err
}

func loadError(t *testing.T, path, want string) {
	t.Helper()
	err := faultOf(t, path)
	if err == nil {
		t.Fatalf("no error, want %q", want)
	}
	if text := err.Error(); !strings.Contains(text, want) || strings.Contains(text, secret) || strings.Contains(text, "\n") {
		t.Errorf("got %q, want one line with %q and no secret", text, want)
	}
}

func TestBrokenFiles(t *testing.T) {
	for i, tc := range brokenFiles {
		t.Run(fmt.Sprint(i), func(t *testing.T) {
			loadError(t, files{tc.name: tc.text}.write(t), tc.want)
		})
	}
}

func TestMissingPathIsNamedOnOneLine(t *testing.T) {
	loadError(t, filepath.Join(t.TempDir(), "two\nlines"), "no such file or directory; check the path")
}

func TestLimits(t *testing.T) {
	if testing.Short() {
		t.Skip("it reads tens of megabytes")
	}
	const maxFileSize, deep = 16 << 20, 1 << 18
	for name, tc := range map[string]struct{ name, text, want string }{
		"size":          {"a.hcl", strings.Repeat(" ", maxFileSize+1), "16 MiB"},
		"HCL size":      {"a.hcl", strings.Repeat("a=1\n", 15<<18), "1 MiB"},
		"HCL lists":     {"a.hcl", "a = " + strings.Repeat("[", deep), "nested more than 100 levels"},
		"HCL blocks":    {"a.hcl", strings.Repeat("a{", deep), "nested more than 100 levels"},
		"JSON":          {"a.json", `{"a":` + strings.Repeat("[", deep), "nested too deeply"},
		"JSON values":   {"a.json", `{"retry_join":[` + strings.Repeat(`"a",`, deep) + `"a"]}`, "more than 20000 values"},
		"JSON blocks":   {"a.json", `{"acl":` + strings.Repeat("[", 200) + strings.Repeat("]", 200) + "}", "nested more than 100 levels"},
		"template size": {"a.hcl", `client_addr = "` + strings.Repeat("{{if 1}}", 1<<16) + `"`, "16 KiB"},
	} {
		t.Run(name, func(t *testing.T) { loadError(t, files{tc.name: tc.text}.write(t), tc.want) })
	}
	t.Run("a file of exactly the limit is read", func(t *testing.T) {
		const tail = `encrypt = "k"`
		dir := files{"a.hcl": strings.Repeat(" ", maxFileSize-len(tail)) + tail}.write(t)
		if got := describe(load(t, dir), false); got != "Encrypt=k" {
			t.Errorf("got %q", got)
		}
	})
}

func TestPrintingHidesSecrets(t *testing.T) {
	dir := files{"a.hcl": `encrypt = "s3cr3t", retry_join = ["provider=aws secret_access_key=s3cr3t"]
		acl { tokens { agent_recovery = "s3cr3t", agent = "s3cr3t", default = "s3cr3t", dns = "s3cr3t" } }
		auto_config { enabled = true, server_addresses = ["provider=aws secret_access_key=s3cr3t"] }
		service { name = "web", token = "s3cr3t" }`}.write(t)
	p := read(t, Options{Program: []string{"consul", "agent", "-encrypt=s3cr3t", "-config-dir", dir}})
	if p.Gossip.Key != secret || len(p.Definitions) != 1 || p.Definitions[0].Token != secret {
		t.Fatalf("the secrets were not read: %+v", p.Settings)
	}
	asJSON, err := json.Marshal(p)
	must(t, err)
	printed := string(asJSON)
	for _, verb := range []string{"%v", "%+v", "%#v", "%s", "%q", "%d"} {
		for _, value := range []any{p, *p, p.Settings, p.Tokens, p.Gossip.Key} {
			printed += fmt.Sprintf(verb+"\n", value)
		}
	}
	if strings.Contains(printed, secret) || !strings.Contains(printed, "a.hcl") {
		t.Errorf("want the file and no secret, got %s", printed)
	}
}

func FuzzLoad(f *testing.F) {
	for _, sample := range []string{"sample.hcl", "sample.json"} {
		data, err := os.ReadFile(filepath.Join("testdata", sample))
		must(f, err)
		f.Add(string(data), sample == "sample.json")
		f.Add(encodeUTF16(binary.LittleEndian, "\ufeff"+string(data)), sample == "sample.json")
	}
	for _, tc := range brokenFiles {
		f.Add(tc.text, tc.name == "a.json")
	}
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, text string, isJSON bool) {
		name := filepath.Join(dir, "a.hcl")
		if isJSON {
			name = filepath.Join(dir, "a.json")
		}
		writeFile(t, name, text)
		err := faultOf(t, name)
		if err == nil {
			return
		}
		message, named := strings.CutPrefix(err.Error(), name+":")
		if !named || strings.Contains(message, secret) || strings.ContainsFunc(message, unicode.IsControl) {
			t.Errorf("want one line with the file's name and none of its text, got %q", err)
		}
	})
}
