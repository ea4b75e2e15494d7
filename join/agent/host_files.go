package agent

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/consul-join/consul-join/internal/pemfile"
	"github.com/consul-join/consul-join/internal/secretfile"
	"github.com/consul-join/consul-join/internal/textfile"
	"github.com/consul-join/consul-join/join/report"
)

const maxStateFileBytes = 1 << 20

func (p *Profile) unreadFiles() (found []report.Finding) {
	for _, problem := range p.Unread {
		if !errors.Is(problem, fs.ErrPermission) && !errors.Is(problem, context.DeadlineExceeded) {
			found = append(found, obstacle("correct that file", "%v", problem)...)
		}
	}
	for _, name := range p.config.Files {
		found = append(found, p.closedToAgent(name, false)...)
	}
	return found
}

func (p *Profile) closedToAgent(path string, write bool) []report.Finding {
	user, verb := p.user(), map[bool]string{false: "read", true: "write"}[write]
	err := access(user, path, write)
	if err == nil || errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	fix := fmt.Sprintf("use chown to make %q the owner of %s", user.Name, path)
	if !errors.Is(err, fs.ErrPermission) {
		fix = "mount it writable, or set another data_dir"
	}
	return obstacle(fix, "the agent's user, %q, can't %s %s: %v", user.Name, verb, path, err)
}

func (p *Profile) dataDirectory(ctx context.Context, inUse bool) (found []report.Finding) {
	dir := p.DataDir
	if !filepath.IsAbs(dir) {
		return nil
	}
	nearest := dir // Consul makes what is missing
	info, err := os.Stat(nearest)
	for ; errors.Is(err, fs.ErrNotExist) && nearest != filepath.Dir(nearest); info, err = os.Stat(nearest) {
		nearest = filepath.Dir(nearest)
	}
	if err == nil && !info.IsDir() {
		return obstacle("set data_dir to a directory", "data_dir %s is a file", dir)
	}
	for _, disk := range p.disksAt(nearest) {
		if disk.Full() && !inUse { // for an agent that runs, it is more than an obstacle
			found = append(found, obstacle("free some space there", "the disk of %s is full (%s)", disk.Path, disk)...)
		}
	}
	in := func(name string) string { return filepath.Join(dir, filepath.FromSlash(name)) }
	written := []string{nearest}
	for _, name := range storePaths(dir) {
		written = append(written, in(name))
	}
	for _, path := range written {
		if closed := p.closedToAgent(path, true); closed != nil {
			return append(found, closed...)
		}
	}

	const newKeyring = "restore it; or delete it, after setting encrypt to the key in use"
	server, keyring := p.Server, !p.Gossip.NoKeyringFile
	for _, file := range []struct {
		name  string
		read  bool
		sound func(text string) bool
		fix   string
	}{
		{"node-id", p.ID == "", isUUID,
			"put the node's ID back, which consul catalog nodes -detailed shows; or delete the file for a new one"},
		{"serf/local.keyring", keyring, isKeyring, newKeyring},
		{"serf/remote.keyring", keyring && server, isKeyring, newKeyring},
		{"server_metadata.json", server, isJSON, "delete it: the server writes a new one"},
		{"raft/peers.json", server, isJSON, "write it again, or delete it if no recovery is meant"},
	} {
		if !file.read {
			continue
		}
		switch content, err := textfile.Read(ctx, in(file.name), maxStateFileBytes); {
		case err == nil && strings.TrimSpace(content.Text) == "":
			found = append(found, obstacle(file.fix, "%s is empty", in(file.name))...)
		case err == nil && !file.sound(content.Text):
			found = append(found, obstacle(file.fix, "%s is damaged", in(file.name))...)
		default:
			found = append(found, p.closedToAgent(in(file.name), false)...)
		}
	}
	return found
}

func isUUID(text string) bool { return secretfile.IsToken(strings.TrimSpace(text)) }

func isJSON(text string) bool { return json.Valid([]byte(text)) }

func isKeyring(text string) bool {
	var keys []string
	return json.Unmarshal([]byte(text), &keys) == nil && len(keys) > 0 &&
		!slices.ContainsFunc(keys, func(key string) bool {
			raw, err := base64.StdEncoding.DecodeString(key)
			return err != nil || !slices.Contains([]int{16, 24, 32}, len(raw))
		})
}

// storePaths are those that the agent writes to, if they exist.
func storePaths(dataDir string) []string {
	paths, _ := fs.Glob(os.DirFS(dataDir), "raft/wal/*.wal")
	return append([]string{
		"serf", "serf/local.snapshot", "raft", "raft/snapshots", "raft/raft.db", "raft/wal", "raft/wal/wal-meta.db",
	}, paths...)
}

func (p *Profile) certificates(ctx context.Context) (found []report.Finding) {
	judge := func(err error, paths ...string) {
		if slices.ContainsFunc(paths, func(path string) bool { return !filepath.IsAbs(path) }) {
			return // it is not set, or the agent's working directory is not known
		}
		for _, path := range paths {
			if closed := p.closedToAgent(path, false); closed != nil {
				found = append(found, closed...)
				return
			}
		}
		if err != nil && !errors.Is(err, fs.ErrPermission) && ctx.Err() == nil {
			found = append(found, obstacle("correct the path, or put the right file there", "%v", err)...)
		}
	}
	rpc := &p.RPC
	switch {
	case (rpc.VerifyIncoming || rpc.VerifyOutgoing) && rpc.CAFile+rpc.CAPath == "" && !p.RPC.AutoTLS:
		return obstacle("set ca_file", "verify_incoming or verify_outgoing is set, and there is no ca_file")
	case rpc.VerifyIncoming && (rpc.CertFile == "" || rpc.KeyFile == "") &&
		(!p.RPC.AutoTLS || p.isVersion(ctx, "1.7")):
		return obstacle("set cert_file and key_file, or take verify_incoming off a client with auto_encrypt",
			"verify_incoming is set, and there is no cert_file and key_file")
	}
	https, _ := p.tlsFiles(httpsKeys)
	for _, path := range slices.Compact([]string{rpc.CAFile, https.CAFile}) {
		_, err := pemfile.Roots(ctx, pemfile.File{Setting: "ca_file", Path: path}, pemfile.File{})
		judge(err, path)
	}
	for _, pair := range slices.Compact([][2]string{{rpc.CertFile, rpc.KeyFile}, {https.CertFile, https.KeyFile}}) {
		_, err := pemfile.KeyPair(ctx, pemfile.File{Setting: "cert_file", Path: pair[0]},
			pemfile.File{Setting: "key_file", Path: pair[1]})
		judge(err, pair[:]...)
	}
	return found
}
