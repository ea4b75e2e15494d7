package join

import (
	"context"

	"github.com/consul-join/consul-join/join/internal/await"
)

// Condition is a state of the agent's Pool. Every part must hold at once: the
// least number of alive Members, Servers and Voters, the Nodes and Datacenters
// that are alive, a Leader, the servers to be Without, and that the agent has
// CaughtUp or is SafeToStop. Under TLS, those two and Voters need RPC.
// The zero value holds once the agent's API answers.
type Condition = await.Condition

// Wait blocks until a condition holds or ctx ends, and never joins. The
// report's Joined says whether it held. progress, if not nil, is called after
// each poll.
func Wait(ctx context.Context, agent *Client, condition Condition, progress func(Report)) Report {
	return await.Wait(ctx, agent.agent(), condition, progress)
}
