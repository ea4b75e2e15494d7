package datadir

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/consul-join/consul-join/internal/account"
)

// ForgetMembers takes members out of a stopped agent's Serf snapshots, so that
// it does not dial them at its start. It follows no link out of the data
// directory, which is not root's.
//
// A running agent appends to the file that it opened, and would lose all that
// it wrote to one that has been replaced. So nothing is replaced once ctx has
// ended, when the caller may start the agent, and a running server gives [ErrInUse].
func ForgetMembers(ctx context.Context, dataDir, datacenter string, names []string) error {
	root, err := os.OpenRoot(dataDir)
	if err != nil {
		return err
	}
	defer root.Close()
	// A server opens its Raft store before its snapshots, so this lock also holds back one that starts now.
	store, _ := logStore(dataDir)
	db, err := openBolt(filepath.Join(dataDir, store))
	if errors.Is(err, ErrInUse) {
		return err
	} else if db != nil {
		defer db.Close()
	}

	var wanNames []string
	for _, name := range names {
		wanNames = append(wanNames, name+"."+strings.ToLower(datacenter))
	}
	err = forget(ctx, root, wanSnapshotFile, wanNames)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return forget(ctx, root, snapshotFile, names)
}

func forget(ctx context.Context, root *os.Root, snapshot string, names []string) error {
	file, info, err := openRegular(root.OpenFile, snapshot)
	if err != nil {
		return err
	}
	text, err := io.ReadAll(file)
	err = errors.Join(err, file.Close())
	if err != nil {
		return err
	}
	var kept strings.Builder
	for line := range strings.Lines(string(text)) {
		member, isAlive := parseAlive(strings.TrimSpace(line))
		if isAlive && slices.Contains(names, member.Name) {
			line = "not-alive: " + member.Name + "\n"
		}
		kept.WriteString(line)
	}
	if kept.String() == string(text) {
		return nil
	}
	return replace(ctx, root, snapshot, info, kept.String())
}

// replace puts a new file in an old one's place in one step, with the same owner and mode.
func replace(ctx context.Context, root *os.Root, name string, old fs.FileInfo, text string) error {
	draft := name + ".consul-join"
	_ = root.Remove(draft) // left by a crash
	file, err := root.OpenFile(draft, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	defer func() { _ = root.Remove(draft) }()
	_, err = file.WriteString(text)
	err = errors.Join(err, account.CopyOwner(file, old), file.Chmod(old.Mode().Perm()), file.Sync(), file.Close())
	if err != nil {
		return err
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return root.Rename(draft, name)
}
