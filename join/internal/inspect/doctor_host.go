package inspect

import (
	"bytes"
	"context"
	"encoding/base64"
	"slices"
	"time"

	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/internal/diagnose"
	"github.com/consul-join/consul-join/join/internal/wire/gossip"
	"github.com/consul-join/consul-join/join/report"
)

func (e *examination) examineHost(ctx context.Context) {
	if e.node != nil && !e.elsewhere {
		e.facts.StaleEncrypt = e.keyringWithoutEncrypt(ctx)
		e.facts.Unapplied = e.unappliedSettings()
	}
	if e.host == nil || e.elsewhere {
		return
	}
	closed := e.facts.Stopped.Closed
	cluster.Together(func() { e.facts.Obstacles = e.host.Obstacles(ctx, !closed) }, func() {
		if closed {
			e.facts.Log = e.readLog(ctx)
		}
	})
}

// unappliedSettings names those that decide where the agent belongs, if its files and its own account differ.
func (e *examination) unappliedSettings() (names []string) {
	files, self, configured := e.node, &e.facts.Self, &e.config.Configured
	if !files.Running || e.facts.API != nil {
		return nil
	}
	for name, differs := range map[string]bool{
		"node_name":  files.Name != "" && files.Name != self.Name,
		"datacenter": files.Datacenter != "" && files.Datacenter != self.Datacenter,
		"server":     files.Server && !self.IsServer(),
		"encrypt":    configured.Encrypt != "" && !self.LAN.Encrypted,
		"retry_join": files.RetryJoin && self.DataDir != "" && len(self.LAN.RetryJoin) == 0 && !e.knowsAServer(),
	} {
		if differs {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// keyringWithoutEncrypt names the stored keyring, if it lacks the key that the files have.
func (e *examination) keyringWithoutEncrypt(ctx context.Context) string {
	own, err := base64.StdEncoding.DecodeString(e.config.Configured.Encrypt)
	if err != nil || len(own) == 0 || e.facts.Self.NoKeyringFile || e.facts.API != nil {
		return ""
	}
	stored, path, _ := new(gossip.KeySource).Find(ctx, cluster.LAN, e.config.Configured.DataDirOf(&e.facts.Self))
	if slices.ContainsFunc(stored, func(key []byte) bool { return bytes.Equal(key, own) }) {
		return ""
	}
	return path
}

func (e *examination) isFailing(result diagnose.Result) bool {
	return e.host != nil && !e.elsewhere && result.Broken()
}

func (e *examination) readLog(ctx context.Context) *report.AgentLog {
	if e.facts.Log != nil {
		return e.facts.Log
	}
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	return e.host.LastErrors(ctx)
}
