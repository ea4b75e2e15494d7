package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/netip"
	"slices"
	"strconv"

	"github.com/hashicorp/consul/api"

	"github.com/consul-join/consul-join/testutil/consultest"
	"github.com/consul-join/consul-join/testutil/netfault"
)

const (
	selfPath    = "/v1/agent/self"
	membersPath = "/v1/agent/members"
	joinPath    = "/v1/agent/join/"
	statusPath  = "/v1/status/"
	catalogPath = "/v1/catalog/node/"
	healthPath  = "/v1/health/node/"
)

// trio is a real pool of three, seen from client.
type trio struct{ server, client, neighbour *agent }

func (l *lab) trio() (trio, error) {
	servers, client, err := l.joinedClient(1, config{})
	if err != nil {
		return trio{}, err
	}
	neighbour, err := l.member(servers[0], config{})
	if err != nil {
		return trio{}, err
	}
	return trio{servers[0], client, neighbour}, client.WaitAlive(l.ctx, 3)
}

// padded serves a recording of the client's answers, as if its pool had size
// members. The real ones come last, so that no reader can stop early.
func (l *lab) padded(t trio, size int) (*netfault.APIProxy, error) {
	client := t.client.API()
	self, selfErr := client.Agent().Self()
	members, membersErr := client.Agent().Members(false)
	leader, leaderErr := client.Status().Leader()
	peers, peersErr := client.Status().Peers()
	if err := errors.Join(selfErr, membersErr, leaderErr, peersErr); err != nil {
		return nil, err
	}
	stats, ok := self["Stats"]["serf_lan"].(map[string]any)
	model := slices.IndexFunc(members, func(m *api.AgentMember) bool { return m.Name == t.neighbour.Name() })
	if !ok || model < 0 {
		return nil, errors.New("the agent's answers lack its gossip statistics or its neighbour")
	}
	stats["members"] = strconv.Itoa(size)
	members = append(copies(members[model], size-len(members)), members...)

	proxy, err := l.apiProxy(t.client)
	if err != nil {
		return nil, err
	}
	for path, answer := range map[string]any{selfPath: self, membersPath: members, statusPath + "leader": leader, statusPath + "peers": peers} {
		body, err := json.Marshal(answer)
		if err != nil {
			return nil, err
		}
		proxy.Override(path, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			_, _ = w.Write(body) // the reader reports a broken connection
		})
	}
	return proxy, nil
}

// copies gives each copy a name, an ID and a loopback address of its own.
func copies(model *api.AgentMember, n int) []*api.AgentMember {
	members := make([]*api.AgentMember, n)
	for i := range members {
		m := *model
		m.Name = fmt.Sprintf("worker-%05d.example.test", i)
		m.Addr = netip.AddrFrom4([4]byte{127, 255, byte(i >> 8), byte(i)}).String()
		m.Tags = maps.Clone(model.Tags)
		m.Tags["id"] = consultest.NewNodeID()
		members[i] = &m
	}
	return members
}

// paddedPools starts a trio, and pads it to each of the sizes.
func (l *lab) paddedPools(sizes ...int) (t trio, pools []*netfault.APIProxy, err error) {
	if t, err = l.trio(); err != nil {
		return trio{}, nil, err
	}
	for _, size := range sizes {
		pool, err := l.padded(t, size)
		if err != nil {
			return trio{}, nil, err
		}
		pools = append(pools, pool)
	}
	return t, pools, nil
}
