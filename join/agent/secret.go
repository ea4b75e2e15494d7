package agent

import (
	"fmt"
	"io"

	"github.com/consul-join/consul-join/internal/censor"
)

// Secret is a token or a key. It is hidden from fmt, JSON and structured logs: convert it to a string to use it.
type Secret string

// Format implements [fmt.Formatter], so that no verb prints the secret.
func (s Secret) Format(w fmt.State, _ rune) { _, _ = io.WriteString(w, s.shown()) }

// MarshalText says only whether the secret is set.
func (s Secret) MarshalText() ([]byte, error) { return []byte(s.shown()), nil }

func (s Secret) shown() string {
	if s == "" {
		return ""
	}
	return censor.Mark
}
