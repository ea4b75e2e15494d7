package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"path/filepath"

	"github.com/consul-join/consul-join/internal/filestate"
	"github.com/consul-join/consul-join/join/agent/internal/consulconfig"
)

// Tokens are those of acl.tokens. As in the agent, one that was set through
// the API and stored in the data directory overrides the configured one.
type Tokens struct {
	// Recovery is the only one that an agent accepts before it has joined.
	Recovery       Secret
	Agent, Default Secret
	DNS            Secret
	// Registration is for the services and checks in the files that have none.
	Registration Secret
	// StoredErr says why the stored tokens were not read. The configured ones then stand.
	StoredErr error
}

// Own is the token that the agent shows to the servers.
func (t Tokens) Own() Secret { return cmp.Or(t.Agent, t.Default) }

// OwnSetting names the setting that gives [Tokens.Own].
func (t Tokens) OwnSetting() string {
	if t.Agent == "" {
		return string(consulconfig.DefaultToken)
	}
	return string(consulconfig.AgentToken)
}

// Entry is a service or a health check.
type Entry struct {
	Check bool
	ID    string
}

func (e Entry) String() string {
	if e.Check {
		return "the check " + e.ID
	}
	return "the service " + e.ID
}

// Definition is a service, or a check that stands by itself, in one of the agent's files.
type Definition struct {
	Entry
	File string
	// Token registers it, and is empty for the agent's default one. TokenSetting says where that is set.
	Token        Secret
	TokenSetting string
}

func (p *Profile) interpretTokens(ctx context.Context) {
	c, t := p.config, &p.Tokens
	p.addAutoConfigToken(ctx)
	t.StoredErr = p.addStoredTokens(ctx)
	t.Recovery, p.Origins.RecoveryToken = secretAndFile(c.Get(consulconfig.RecoveryToken))
	t.Agent, t.Default = Secret(c.Get(consulconfig.AgentToken).Value), Secret(c.Get(consulconfig.DefaultToken).Value)
	t.DNS = Secret(c.Get(consulconfig.DNSToken).Value)
	t.Registration = Secret(c.Get(consulconfig.RegistrationToken).Value)
	p.Origins.OwnToken = cmp.Or(c.Get(consulconfig.AgentToken).File, c.Get(consulconfig.DefaultToken).File)

	for _, d := range c.Definitions {
		definition := Definition{Entry: Entry{d.Check, d.ID}, File: d.File}
		switch {
		case d.Token != "":
			definition.Token, definition.TokenSetting = Secret(d.Token), "its own token in "+d.File
		case t.Registration != "":
			definition.Token, definition.TokenSetting = t.Registration, string(consulconfig.RegistrationToken)
		default:
			definition.TokenSetting = string(consulconfig.DefaultToken)
		}
		p.Definitions = append(p.Definitions, definition)
	}
}

// storedTokens is the file in which the agent keeps the tokens that were set through its API.
type storedTokens struct{ file, fingerprint string }

func (t storedTokens) changed() bool {
	return t.file != "" && t.fingerprint != filestate.Fingerprint(t.file)
}

func (p *Profile) addStoredTokens(ctx context.Context) error {
	if p.DataDir == "" || !p.config.Get(consulconfig.TokenPersistence).On() {
		return nil
	}
	name := filepath.Join(p.DataDir, "acl-tokens.json")
	p.stored = storedTokens{name, filestate.Fingerprint(name)}
	text, err := consulconfig.ReadFile(ctx, name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	var stored struct {
		Agent    string `json:"agent"`
		Default  string `json:"default"`
		Recovery string `json:"agent_recovery"`
		Master   string `json:"agent_master"`
		DNS      string `json:"dns"`
		Services string `json:"config_file_service_registration"`
	}
	if json.Unmarshal(text, &stored) != nil {
		return consulconfig.Setting{File: name}.Errorf("not the JSON that Consul writes; set the tokens again")
	}
	for k, token := range map[consulconfig.Key]string{
		consulconfig.AgentToken:        stored.Agent,
		consulconfig.DefaultToken:      stored.Default,
		consulconfig.RecoveryToken:     cmp.Or(stored.Recovery, stored.Master),
		consulconfig.DNSToken:          stored.DNS,
		consulconfig.RegistrationToken: stored.Services,
	} {
		if token != "" {
			p.config.Override(k, token, name)
		}
	}
	return nil
}

// addAutoConfigToken takes the agent token that auto_config has stored, unless
// the files set one. It serves only to read, so a file that is of no use is passed over.
func (p *Profile) addAutoConfigToken(ctx context.Context) {
	if p.DataDir == "" || !p.AutoConfig || p.config.Get(consulconfig.AgentToken).Value != "" {
		return
	}
	name := filepath.Join(p.DataDir, "auto-config.json")
	var stored struct {
		Config struct {
			ACL struct{ Tokens struct{ Agent string } }
		}
	}
	text, err := consulconfig.ReadFile(ctx, name)
	if err == nil && json.Unmarshal(text, &stored) == nil {
		p.config.Override(consulconfig.AgentToken, stored.Config.ACL.Tokens.Agent, name)
	}
}
