package main

import (
	"context"

	"github.com/consul-join/consul-join/cmd/consul-join/internal/consulconfig"
	"github.com/consul-join/consul-join/cmd/consul-join/internal/findagent"
	"github.com/consul-join/consul-join/join"
)

func nodeSettings(ctx context.Context, agent *findagent.Agent) (*join.NodeSettings, error) {
	node, err := consulconfig.LoadNode(ctx, agent.Paths)
	return (*join.NodeSettings)(&node), err
}
