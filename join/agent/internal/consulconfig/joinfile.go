package consulconfig

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/netip"
	"os"
	"path/filepath"

	"github.com/consul-join/consul-join/internal/account"
)

// A join file is known by how it starts. Consul's JSON allows neither a comment
// nor an unknown key, so there the mark is white space that no formatter writes.
const (
	hclMark  = "# Written by consul-join preflight, which will replace it.\n"
	jsonMark = "{ \t \t\n"
)

func isJoinFile(text []byte) bool {
	return bytes.HasPrefix(text, []byte(hclMark)) || bytes.HasPrefix(text, []byte(jsonMark))
}

// writtenIn gives a join file's retry_join, which has its only quoted addresses before auto_config.
func writtenIn(text []byte) (addrs []netip.AddrPort) {
	list, _, _ := bytes.Cut(text, []byte("auto_config"))
	for word := range bytes.SplitSeq(list, []byte(`"`)) {
		if addr, err := netip.ParseAddrPort(string(word)); err == nil {
			addrs = append(addrs, addr)
		}
	}
	return addrs
}

// JoinFile is configuration that tells an agent where its servers are. [Read]
// takes no targets from one, or an address would outlive its server.
type JoinFile struct {
	RetryJoin []netip.AddrPort
	// AutoConfig has RPC addresses, and is only for an agent that uses auto_config.
	AutoConfig []netip.AddrPort
}

func quoted(addrs []netip.AddrPort) []byte {
	text, _ := json.Marshal(addrs) // addresses always marshal
	return bytes.ReplaceAll(text, []byte(","), []byte(", "))
}

// HCL is the file's settings, as the agent's -hcl flag takes them.
func (j JoinFile) HCL() string {
	text := fmt.Sprintf("retry_join = %s\n", quoted(j.RetryJoin))
	if len(j.AutoConfig) > 0 {
		text += fmt.Sprintf("auto_config { server_addresses = %s }\n", quoted(j.AutoConfig))
	}
	return text
}

func (j JoinFile) text(name string) []byte {
	if filepath.Ext(name) != ".json" {
		return []byte(hclMark + j.HCL())
	}
	text := fmt.Appendf(nil, `%s  "retry_join": %s`, jsonMark, quoted(j.RetryJoin))
	if len(j.AutoConfig) > 0 {
		text = fmt.Appendf(text, ",\n  \"auto_config\": {\"server_addresses\": %s}", quoted(j.AutoConfig))
	}
	return append(text, "\n}\n"...)
}

// Write replaces the named file in one step, unless it already says the same.
// It never replaces a file that someone else wrote.
func (j JoinFile) Write(ctx context.Context, name string) (changed bool, err error) {
	name, err = behindLinks(name)
	if err != nil {
		return false, err
	}
	text := j.text(name)
	old, err := ReadFile(ctx, name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		return false, err
	case bytes.Equal(old, text):
		return false, nil
	case len(bytes.TrimSpace(old)) > 0 && !isJoinFile(old):
		return false, place{file: name}.errorf("preflight did not write this file, so it will not replace it; " +
			"choose another name")
	}
	if err := replace(name, text); err != nil {
		if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
			err = pathErr.Err
		}
		return false, place{file: name}.errorf("%w; choose a file in a directory that this user can write to", err)
	}
	return true, nil
}

// behindLinks follows another user's link only into a directory of theirs. Consul's
// user often owns its configuration directory, and could have root make a file anywhere.
func behindLinks(name string) (string, error) {
	const maxLinks = 40
	for range maxLinks {
		link, err := os.Lstat(name)
		if err != nil || link.Mode()&fs.ModeSymlink == 0 {
			break
		}
		target, err := os.Readlink(name)
		if err != nil {
			return "", accessError(name, err, "remove the link")
		}
		target = Within(linkTarget(filepath.Dir(name)), target)
		if uid := account.Author(link); uid != 0 && uid != os.Geteuid() {
			if dir, err := os.Stat(filepath.Dir(target)); err != nil || account.Author(dir) != uid {
				return "", place{file: name}.errorf("this is a link that %s made into another user's directory; "+
					"name the file itself", account.Name(uid))
			}
		}
		name = target
	}
	return name, nil
}

func replace(name string, text []byte) error {
	// Consul passes over the draft, because of its extension.
	draft, err := os.CreateTemp(filepath.Dir(name), ".consul-join-*.tmp")
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(draft.Name()) }()
	_, err = draft.Write(text)
	// The agent may run as another user, and addresses are no secret.
	if err := errors.Join(err, draft.Chmod(0o644), draft.Sync(), draft.Close()); err != nil {
		return err
	}
	return os.Rename(draft.Name(), name)
}
