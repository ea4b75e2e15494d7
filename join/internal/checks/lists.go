package checks

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/consul-join/consul-join/join/internal/cluster"
)

// Listed names the first few of a list, and counts the rest.
func Listed[T any](items []T, name func(T) string) string {
	const most = 7
	if len(items) > most {
		return fmt.Sprintf("%s and %d more", joined(items[:most], name), len(items)-most)
	}
	return joined(items, name)
}

// joined leaves out none, as a step that must be taken on each can't.
func joined[T any](items []T, name func(T) string) string {
	return strings.Join(mapped(items, name), ", ")
}

func mapped[From, To any](items []From, convert func(From) To) []To {
	converted := make([]To, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}

// grouped keeps the order of the items within each group.
func grouped[T any, Key comparable](items []T, key func(T) Key) map[Key][]T {
	groups := map[Key][]T{}
	for _, item := range items {
		groups[key(item)] = append(groups[key(item)], item)
	}
	return groups
}

func asText[T ~string](text T) string { return string(text) }

func distinct(texts []string) []string { return slices.Compact(slices.Sorted(slices.Values(texts))) }

func nameOf(m cluster.Member) string { return m.Name }

func datacenterOf(m cluster.Member) string { return m.Datacenter }

func serverOf(a cluster.ServerAnswer) cluster.Member { return a.Server }

func atGossipPort(m cluster.Member) string {
	if !m.Addr.IsValid() {
		return m.Name
	}
	return fmt.Sprintf("%s (%s)", m.Name, m.Addr)
}

// atRPCPort gives the address alone for a server that is known only as a Raft peer.
func atRPCPort(m cluster.Member) string {
	addr := cluster.RPCAddr(&m).String()
	if addr == m.Name {
		return addr
	}
	return fmt.Sprintf("%s (%s)", m.Name, addr)
}

func countServers(n int) string { return cluster.Count(n, "server", "servers") }

// orEmpty keeps a list from being null in JSON.
func orEmpty[T any](list []T) []T { return append([]T{}, list...) }

// ServerNames names the alive servers among the members.
func ServerNames(members []cluster.Member) string {
	return cmp.Or(Listed(cluster.AliveServers(members), nameOf), "no server")
}
