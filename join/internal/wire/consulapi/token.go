package consulapi

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"

	"github.com/consul-join/consul-join/internal/secretfile"
	"github.com/consul-join/consul-join/join/report"
)

// tokenSource gives the ACL token for a request.
type tokenSource struct {
	file     *secretfile.File // nil if none was named
	fallback string
	lastGood atomic.Pointer[string]
}

func newTokenSource(ctx context.Context, path, token string) (*tokenSource, *report.Error) {
	source := &tokenSource{fallback: strings.TrimSpace(token)}
	if err := checkToken(source.fallback); err != nil {
		return nil, report.Fail(report.CodeUsage, "the token can't be used: %v", err).
			WithHint("give the token's SecretID alone")
	}
	if path == "" {
		return source, nil
	}
	source.file = secretfile.New(path)
	if err := source.reread(ctx); err != nil {
		return nil, report.Fail(report.CodeUsage, "the token file %s can't be used: %v", secretfile.Shown(path), err).
			WithHint("name a readable file that holds the token's SecretID alone")
	}
	return source, nil
}

func (s *tokenSource) reread(ctx context.Context) error {
	token, err := s.file.Read(ctx)
	if err != nil {
		return err
	}
	if err := checkToken(token); err != nil {
		return err
	}
	s.lastGood.Store(&token)
	return nil
}

func (s *tokenSource) token() string { return s.tokenWithin(context.Background()) }

func (s *tokenSource) tokenWithin(ctx context.Context) string {
	if s.file != nil {
		_ = s.reread(ctx) // a file caught half-way through its rotation leaves the last token in use
		if token := *s.lastGood.Load(); token != "" {
			return token
		}
	}
	return s.fallback
}

func checkToken(token string) error {
	if strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return errors.New("it has more than one word, or a character that no token has")
	}
	if strings.HasPrefix(token, `"`) || strings.HasPrefix(token, "'") || strings.HasPrefix(token, "{") {
		return errors.New("it is in quotes or braces")
	}
	return nil
}
