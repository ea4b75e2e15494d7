package inspect

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"slices"
	"time"

	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/internal/diagnose"
	"github.com/consul-join/consul-join/join/internal/gossip"
)

// startWarnings says, for preflight, what would stop the agent's start. node may be nil.
func startWarnings(ctx context.Context, node *cluster.NodeSettings, hasTargets bool) diagnose.Result {
	if node == nil || node.Host == nil {
		return diagnose.Result{}
	}
	obstacles := node.Host.Obstacles(ctx, false)
	if node.NoServerNamed && !hasTargets {
		obstacles = append(obstacles, diagnose.NoServerNamed())
	}
	return diagnose.Obstacles(cmp.Or(node.Name, "the agent"), obstacles)
}

func (e *examination) examineHost(ctx context.Context) {
	if e.node != nil && !e.elsewhere {
		e.facts.StaleEncrypt = e.keyringWithoutEncrypt(ctx)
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

func (e *examination) readLog(ctx context.Context) *cluster.AgentLog {
	if e.facts.Log != nil {
		return e.facts.Log
	}
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	return e.host.LastErrors(ctx)
}
