package inspect

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/consul-join/consul-join/internal/textfile"
	"github.com/consul-join/consul-join/internal/uninterruptible"
	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/internal/diagnose"
	"github.com/consul-join/consul-join/join/internal/gossip"
)

// identify works out who the agent will be, as Consul will.
func (p *preflight) identify(ctx context.Context) {
	node, files, s := p.config.Node, p.config.Configured, &p.facts
	s.Port = cmp.Or(files.LANPort, cluster.UsualPort(cluster.LAN))
	p.findKeys(ctx)
	p.prober.RPC = files.Access(node)
	if node == nil {
		return
	}

	s.Name, s.ID, s.Datacenter = node.Name, node.ID, node.Datacenter
	if s.Name == "" {
		host, _ := os.Hostname()
		s.Name, s.NameIsHosts = strings.TrimSpace(host), !p.config.Complete
	}
	if s.ID == "" && files.DataDir != "" {
		stored, _ := textfile.Read(ctx, filepath.Join(files.DataDir, "node-id"), maxStateFileBytes)
		s.ID = strings.ToLower(strings.TrimSpace(stored.Text))
	}
	if s.Datacenter == "" && p.config.Complete {
		s.Datacenter = diagnose.DefaultDatacenter
	}
	if gossip.HostHas(node.Bind) {
		p.prober.From = node.Bind
	}
}

// findKeys prefers the keys that the agent will speak with, since only their failure proves anything.
func (p *preflight) findKeys(ctx context.Context) {
	files, s := p.config.Configured, &p.facts
	if p.config.NoKeyringFile {
		files.DataDir = ""
	}
	own, _ := gossip.NewKeySource(ctx, "", files.DataDir, files.Encrypt) // without a file it can't fail
	keys, source, _ := own.Find(ctx, cluster.LAN, "")

	keyring := filepath.Join(files.DataDir, "serf", "local.keyring")
	_, err := os.Stat(keyring)
	noKeyring := p.config.NoKeyringFile || files.DataDir != "" && errors.Is(err, fs.ErrNotExist)
	switch {
	case p.config.SendsUnencrypted:
		s.KeyDoubt = "the agent is part-way into encryption"
	case source != keyring && !noKeyring:
		s.KeyDoubt = "the keyring in the agent's data directory, which overrides encrypt, could not be read"
	case len(keys) == 0 && (!p.config.Complete || files.Encrypt != ""):
		s.KeyDoubt = "the agent's files have no gossip key, though its command line or auto_config may give it one"
	}
	if s.KeyDoubt != "" && p.config.GossipKeyFile != "" {
		if given, problem := gossip.NewKeySource(ctx, p.config.GossipKeyFile, files.DataDir, files.Encrypt); problem == nil {
			keys, _, _ = given.Find(ctx, cluster.LAN, "")
		} else {
			s.KeyDoubt += ", and " + problem.Message
		}
	}
	p.prober.Keys = keys
}

// searchLog finds which node IDs a server's Raft files hold. Every format of
// the log has its peers' IDs as plain text, so none has to be decoded or locked.
func (p *preflight) searchLog(ctx context.Context) diagnose.RaftLog {
	dataDir, ids := p.config.Configured.DataDir, p.facts.ServerIDs()
	if p.config.Node == nil || !p.config.Node.Server || len(p.facts.Looks) == 0 {
		return diagnose.RaftLog{}
	}
	if dataDir == "" {
		return diagnose.RaftLog{Unread: "the agent's files name no data_dir"}
	}
	dir := filepath.Join(dataDir, "raft")
	found, err := uninterruptible.Do(ctx, "search "+dir+strings.Join(ids, " "), func() (found []string, err error) {
		files := os.DirFS(dir)
		err = fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
			switch {
			case errors.Is(err, fs.ErrNotExist):
				return nil
			case err != nil || !entry.Type().IsRegular() || entry.Name() == "state.bin": // a snapshot's peers are in its meta.json
				return err
			}
			found, err = searchFile(ctx, files, name, ids, found)
			return err
		})
		return found, err
	})
	if err != nil {
		return diagnose.RaftLog{Unread: dir + " could not be read: " + err.Error()}
	}
	return diagnose.RaftLog{IDs: found}
}

// searchFile adds to found the words that a file holds.
func searchFile(ctx context.Context, files fs.FS, name string, words, found []string) ([]string, error) {
	const overlap = 64 // longer than a node ID
	file, err := files.Open(name)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	window := make([]byte, 1<<20)
	for len(found) < len(words) && ctx.Err() == nil {
		copy(window, window[len(window)-overlap:])
		n, err := io.ReadFull(file, window[overlap:])
		for _, word := range words {
			if !slices.Contains(found, word) && bytes.Contains(window[:overlap+n], []byte(word)) {
				found = append(found, word)
			}
		}
		if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			break
		} else if err != nil {
			return nil, err
		}
	}
	return found, ctx.Err()
}
