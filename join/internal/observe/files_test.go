package observe

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/consul-join/consul-join/join/agent"
)

func TestStoredNodeIDIsReadAsGossipHasIt(t *testing.T) {
	dir := t.TempDir()
	stored := []byte("4C4C4544-0042-3510-8051-B4C04F4D4E32\r\n")
	if err := os.WriteFile(filepath.Join(dir, "node-id"), stored, 0o600); err != nil {
		t.Fatal(err)
	}
	self := SelfFromFiles(t.Context(), &agent.Profile{Settings: agent.Settings{DataDir: dir}, Coverage: agent.AllFiles})
	if want := "4c4c4544-0042-3510-8051-b4c04f4d4e32"; self.ID != want {
		t.Errorf("the node ID is %q, want %q", self.ID, want)
	}
}
