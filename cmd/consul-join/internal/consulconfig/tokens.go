package consulconfig

import (
	"cmp"
	"context"
	"encoding/json"
	"os"
	"path/filepath"
)

// StoredTokens is the file in which the agent keeps the tokens that were set through its API.
type StoredTokens struct {
	File string // empty where the agent keeps none
	// Err says why a file that exists was not used. The configured tokens then stand.
	Err error

	fingerprint string
}

// Changed reports whether the file is no longer as it was when it was read.
func (t StoredTokens) Changed() bool {
	return t.File != "" && t.fingerprint != Fingerprint([]Path{{Name: t.File}})
}

// addStoredTokens lays the stored tokens over the configured ones, as the agent does.
func (s settings) addStoredTokens(ctx context.Context) StoredTokens {
	dataDir := s.dataDir().Value
	if dataDir == "" || !s.isOn(keyKeepTokens) {
		return StoredTokens{}
	}
	name := filepath.Join(dataDir, "acl-tokens.json")
	t := StoredTokens{File: name, fingerprint: Fingerprint([]Path{{Name: name}})}
	if _, err := os.Stat(name); os.IsNotExist(err) {
		return t
	}
	var text []byte
	if text, t.Err = (file{name: name}).read(ctx); t.Err != nil {
		return t
	}
	var stored struct {
		Agent    string `json:"agent"`
		Default  string `json:"default"`
		Recovery string `json:"agent_recovery"`
		Master   string `json:"agent_master"`
		Services string `json:"config_file_service_registration"`
	}
	if json.Unmarshal(text, &stored) != nil {
		t.Err = place{file: name}.errorf("not the JSON that Consul writes; set the tokens again")
		return t
	}
	for k, token := range map[key]string{
		keyAgentToken: stored.Agent, keyDefaultToken: stored.Default, keyRegistrationToken: stored.Services,
		keyRecoveryToken: cmp.Or(stored.Recovery, stored.Master),
	} {
		if token != "" {
			s.scalars[k] = scalar{assignment: assignment{place: place{file: name}, key: k, text: token}}
		}
	}
	return t
}

// addAutoConfigToken takes the agent token that auto_config has stored, unless
// the files set one. It serves only to read, so a file that is of no use is passed over.
func (s settings) addAutoConfigToken(ctx context.Context) {
	dataDir := s.dataDir().Value
	if dataDir == "" || !s.isOn(keyAutoConfig) || s.text(keyAgentToken).Value != "" {
		return
	}
	name := filepath.Join(dataDir, "auto-config.json")
	var stored struct {
		Config struct {
			ACL struct{ Tokens struct{ Agent string } }
		}
	}
	if text, err := (file{name: name}).read(ctx); err == nil && json.Unmarshal(text, &stored) == nil {
		s.scalars[keyAgentToken] = scalar{assignment: assignment{place: place{file: name}, key: keyAgentToken, text: stored.Config.ACL.Tokens.Agent}}
	}
}
