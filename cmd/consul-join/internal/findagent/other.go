//go:build !linux

package findagent

import (
	"context"
	"iter"
	"net/netip"

	"github.com/consul-join/consul-join/cmd/consul-join/internal/consulconfig"
)

// Without /proc and systemd, only the usual places are left.

func processes(bool) iter.Seq[process]                   { return func(func(process) bool) {} }
func (process) runs() bool                               { return false }
func (process) descendsFrom(int) bool                    { return false }
func (process) holds(endpoint) (holds, known bool)       { return false, false }
func (process) agent(bool) (*Agent, []consulconfig.Path) { return nil, nil }
func listenerAt(netip.AddrPort) socket                   { return socket{} }
func now() uint64                                        { return 0 }
func unitUser(context.Context) string                    { return "" }

func (*search) ownUnit(context.Context) (*Agent, []consulconfig.Path)      { return nil, nil }
func (*search) unit(context.Context, string) (*Agent, []consulconfig.Path) { return nil, nil }

// Supervisor gives nothing, since there are no containers.
func Supervisor() []string { return nil }
