package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// helper is the path of the real program, built for these tests.
var helper string

const secret = "wJalr/K7MD+bPxRf i\"EXAMPLE"

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "consul-join-cloud")
	if err != nil {
		panic(err)
	}
	defer func() { _ = os.RemoveAll(dir) }()
	helper = filepath.Join(dir, "consul-join-cloud")
	// The flags of "make cloud", so that its compiled packages are reused.
	build := exec.Command("go", "build", "-trimpath", "-buildvcs=false", "-ldflags=-s -w -X main.version=1.2.3", "-o", helper, ".")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if output, err := build.CombinedOutput(); err != nil {
		panic(fmt.Sprintf("%v\n%s", err, output))
	}
	m.Run()
}

// offline is an environment in which the SDKs find no account and ask no metadata service.
func offline(t *testing.T) []string {
	return []string{"HOME=" + t.TempDir(), "PATH=" + filepath.Dir(helper), "AWS_EC2_METADATA_DISABLED=true", "AWS_MAX_ATTEMPTS=1"}
}

type outcome struct {
	stdout, stderr string
	code           int
}

func runHelper(t *testing.T, env []string, stdin string, args ...string) outcome {
	t.Helper()
	var stdout, stderr strings.Builder
	cmd := exec.CommandContext(t.Context(), helper, args...)
	cmd.Env = append(offline(t), env...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(stdin), &stdout, &stderr
	if err := cmd.Run(); err != nil && !errors.As(err, new(*exec.ExitError)) {
		t.Fatal(err)
	}
	return outcome{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

func TestVersionAndHelp(t *testing.T) {
	for args, want := range map[string]string{
		"--version":  "consul-join-cloud 1.2.3\n",
		"--help k8s": "label_selector",
		"--help": "aliyun, aws, azure, digitalocean, gce, k8s, linode, mdns, os, packet, " +
			"scaleway, softlayer, srv, tencentcloud, triton, vsphere\n",
	} {
		if got := runHelper(t, nil, "", strings.Fields(args)...); got.code != 0 || !strings.Contains(got.stdout, want) {
			t.Errorf("%s: got %+v, want %q", args, got, want)
		}
	}
}

func TestBadUsage(t *testing.T) {
	for _, tt := range []struct{ stdin, arg, says string }{
		{"", "", "provider=NAME"},
		{"provider=asw secret_access_key=S3CR3T", "", "use one of aliyun"},
		{"provider=aws secret_access_key=half S3CR3T", "", "item 3 is not KEY=VALUE"},
		{"secret_access_key=S3CR3T", "", "provider="},
		{"", "provider=aws secret_access_key=S3CR3T", "standard input"},
		{strings.Repeat(" ", 1<<20+1), "", "1 MiB"},
	} {
		got := runHelper(t, nil, tt.stdin, strings.Fields(tt.arg)...)
		if got.code != exitUsage || got.stdout != "" || !strings.Contains(got.stderr, tt.says) || strings.Contains(got.stderr, "S3CR3T") {
			t.Errorf("got %+v, want exit 64 and %q", got, tt.says)
		}
	}
}
