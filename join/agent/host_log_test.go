package agent

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestLastErrors(t *testing.T) {
	const token, key = "5b1c6e0a-7d42-4f0e-9a63-0c8f1d2e3a01", "pUqJrVyVRj5jsiYEkM/tFQYfWyJIv4s3XkvDwy7Cu5s="
	for name, c := range map[string]struct {
		log  string
		want []string
	}{
		"words that nobody knows": {"[INFO] up\r\nthe moon is full\r\n[INFO] down\r\n", []string{"the moon is full"}},
		"before the last start":   {"[ERROR] old\n[INFO]  agent: started state syncer\n[WARN] new\n", []string{"[WARN] new"}},
		"repeats":                 {"1 [ERROR] again\n2 [ERROR] again\n", []string{"2 [ERROR] again"}},
		"secrets": {"[ERROR] " + token + " " + key + " hunter2",
			[]string{"[ERROR] (hidden) (hidden) (hidden)"}},
		"past the limit": {"[ERROR] far\n" + strings.Repeat("[INFO] x\n", maxLogBytes/8) + "[ERROR] near",
			[]string{"[ERROR] near"}},
		"a long line": {strings.Repeat("é", 999), []string{strings.Repeat("é", maxLineBytes/2) + "..."}},
		"a crash": {
			"panic: nil map\n\ngoroutine 1 [running]:\ngithub.com/hashicorp/consul/agent.(*Agent).Start(0xc0)\n" +
				"\t/a.go:1\ncreated by net/http.(*Server).Serve\n",
			[]string{"panic: nil map"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "consul.log")
			if err := os.WriteFile(path, []byte(c.log), 0o600); err != nil {
				t.Fatal(err)
			}
			host := load(t, files{"a.hcl": fmt.Sprintf(`log_file = %q, service { token = "hunter2" }`, path)}.write(t))
			if got := host.LastErrors(t.Context()); got == nil || !slices.Equal(got.Lines, c.want) {
				t.Errorf("got %+v, want %q", got, c.want)
			}
		})
	}
}
