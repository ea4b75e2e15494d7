package main

import (
	"bytes"
	"context"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/consul-join/consul-join/testutil/clitest"
	"github.com/consul-join/consul-join/testutil/consultest"
)

// runInOwnDir runs the demo, and fails the test if it leaves files behind.
func runInOwnDir(ctx context.Context, t *testing.T, out io.Writer) error {
	consultest.Need(t)
	binary, dir := clitest.Binary(t), t.TempDir()
	t.Setenv("TMPDIR", dir)
	err := run(ctx, binary, out)
	if left, _ := os.ReadDir(dir); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
	return err
}

func TestDemoTellsItsStoryAndCleansUp(t *testing.T) {
	var out bytes.Buffer
	if err := runInOwnDir(t.Context(), t, &out); err != nil {
		t.Fatalf("%v\n%s", err, &out)
	}
	for _, want := range []string{"$ consul-join check " + target, "not joined", serverName, "s3", "error quorum_lost"} {
		if !strings.Contains(out.String(), want) {
			t.Errorf("no %q in:\n%s", want, &out)
		}
	}
	if strings.Contains(out.String(), "gossip key") {
		t.Errorf("its cluster has no gossip key:\n%s", &out)
	}
}

// interrupter cancels the demo when it shows its first command.
type interrupter struct{ cancel context.CancelFunc }

func (i interrupter) Write(p []byte) (int, error) {
	if bytes.HasPrefix(p, []byte("$")) {
		i.cancel()
	}
	return len(p), nil
}

func TestInterruptedDemoCleansUp(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	if err := runInOwnDir(ctx, t, interrupter{cancel}); err == nil {
		t.Error("the demo ran to its end")
	}
}
