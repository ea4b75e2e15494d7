package agent

import (
	"context"
	"net/netip"
	"slices"

	"github.com/consul-join/consul-join/discover"
	"github.com/consul-join/consul-join/internal/account"
	"github.com/consul-join/consul-join/join/agent/internal/consulconfig"
)

// JoinList is a list of servers in the configuration, such as retry_join with the older start_join.
type JoinList struct {
	// Targets have no more rights than whoever wrote them.
	Targets []discover.Target
	// Err says why none of the elements can be used.
	Err error
	// Files gave the elements.
	Files []string
}

// IsSet reports whether the list has an element, usable or not.
func (l JoinList) IsSet() bool { return len(l.Targets) > 0 || l.Err != nil }

// NamesNoServer reports whether this is an auto_encrypt client with nowhere to get its certificate from.
func (s *Settings) NamesNoServer() bool {
	return s.AutoEncrypt && !s.Server && !s.RetryJoin.IsSet() && len(s.Written) == 0
}

func (p *Profile) joinList(k consulconfig.Key) (list JoinList) {
	var texts []string
	authors := map[string]int{}
	for _, element := range p.config.List(k) {
		texts, list.Files = append(texts, element.Value), append(list.Files, element.File)
		authors[element.Value] = p.author(element.File)
	}
	list.Files = slices.Compact(list.Files)
	list.Targets, list.Err = discover.ParseEach(func(element ...string) ([]discover.Target, error) {
		targets, err := discover.Parse(element...)
		for i := range targets {
			targets[i] = targets[i].WrittenBy(authors[element[0]])
		}
		return targets, err
	}, texts...)
	return list
}

// author gives the user who decides what a file holds. The agent's flags are its owner's.
func (p *Profile) author(file string) int {
	if uid, isFile := p.config.Authors[file]; isFile {
		return uid
	}
	if p.Owner == nil {
		return account.Anyone
	}
	return p.Owner.UID
}

// JoinFile is configuration that tells an agent where its servers are. [Find]
// takes no targets from one, or an address would outlive its server.
type JoinFile struct {
	RetryJoin []netip.AddrPort
	// AutoConfig has RPC addresses, and is only for an agent that uses auto_config.
	AutoConfig []netip.AddrPort
}

// HCL is the file's settings, as the agent's -hcl flag takes them.
func (j JoinFile) HCL() string { return consulconfig.JoinFile(j).HCL() }

// Write replaces the named .hcl or .json file in one step, unless it already
// says the same. It never replaces a file that someone else wrote.
func (j JoinFile) Write(ctx context.Context, name string) (changed bool, err error) {
	return consulconfig.JoinFile(j).Write(ctx, name)
}
