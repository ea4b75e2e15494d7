package agent

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"os"
	"sync"

	"github.com/consul-join/consul-join/internal/account"
)

const usualUnit = "consul.service"

// trust knows whose word counts: root's, the caller's, and that of the user that Consul is installed to run as.
type trust struct{ usual, ofUnit func() *Owner }

func newTrust(ctx context.Context) *trust {
	return &trust{
		usual:  sync.OnceValue(func() *Owner { return ownerNamed("consul") }),
		ofUnit: sync.OnceValue(func() *Owner { return ownerNamed(cmp.Or(unitUser(ctx), "0")) }),
	}
}

func (t *trust) believes(uid int) bool {
	is := func(owner *Owner) bool { return owner != nil && owner.UID == uid }
	return uid == 0 || uid == os.Geteuid() || is(t.usual()) || is(t.ofUnit())
}

func stranger(uid int) string {
	return account.Name(uid) + ", who is not root, the caller or Consul's user"
}

func caller() *Owner {
	owner := &Owner{UID: os.Geteuid(), GID: os.Getegid()}
	groups, _ := os.Getgroups()
	for _, gid := range groups {
		owner.Groups = append(owner.Groups, uint32(gid)) //nolint:gosec // an id has 32 bits
	}
	return owner
}

func ownerNamed(name string) *Owner {
	if found, err := account.Lookup(name); err == nil {
		return &Owner{UID: found.UID, GID: found.GID}
	}
	return nil
}

// Vouch is for each new connection to the API, before anything is sent. While
// the agent is stopped, any user can take its port.
func (p *Profile) Vouch(ctx context.Context, peer net.Addr) error {
	if p.found == nil {
		return nil
	}
	// Behind a wrapper, the agent may run as any user. With an address of the user's, it may be elsewhere.
	direct := !p.wrapped && p.Binary != "" && p.options.Address == nil
	if p.Source == Nowhere || p.Source == Program && !direct {
		return nil
	}
	// The usual places name no user, so the agent may be anyone's. Without a secret from them, nothing is at stake.
	hasSecret := p.Tokens.Recovery != "" || p.Tokens.Own() != "" || p.API.CertFile != ""
	if p.Source == UsualPlaces && !hasSecret {
		return nil
	}
	api := "http://" + peer.String()
	if peer.Network() == "unix" {
		api = "unix://" + peer.String()
	}
	at, t := locate(ctx, parseURL(api)), newTrust(ctx)
	switch {
	case !at.onThisHost():
		return fmt.Errorf("%s is not on this host, so this host's token and certificates are not sent to it", at)
	case at.owned && (p.Owner == nil || at.uid != p.Owner.UID) && !t.believes(at.uid):
		return fmt.Errorf("%s belongs to %s", at, stranger(at.uid))
	}
	return nil
}
