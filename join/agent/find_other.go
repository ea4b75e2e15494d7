//go:build !linux

package agent

import (
	"context"
	"iter"
	"net/netip"
)

// Without /proc and systemd, only the usual places are left.

func processes(bool) iter.Seq[process]                 { return func(func(process) bool) {} }
func (process) runs() bool                             { return false }
func (process) descendsFrom(int) bool                  { return false }
func (process) holds(endpoint) (holds, known bool)     { return false, false }
func (process) agent(bool) *Profile                    { return nil }
func (process) findAPI(context.Context, uint16) string { return "" }
func listenerAt(netip.AddrPort) socket                 { return socket{} }
func now() uint64                                      { return 0 }
func unitUser(context.Context) string                  { return "" }

func (*search) ownUnit(context.Context) *Profile      { return nil }
func (*search) unit(context.Context, string) *Profile { return nil }
