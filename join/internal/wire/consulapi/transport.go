package consulapi

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/consul-join/consul-join/internal/censor"
	"github.com/consul-join/consul-join/join/internal/cluster"
)

const (
	maxReplyBytes     = 32 << 20
	maxListBytes      = 128 << 20
	membersPath       = "/v1/agent/members"
	maxErrorBodyBytes = 1 << 20
	tokenHeader       = "X-Consul-Token" //nolint:gosec // a header's name
)

// statusError is any answer but 200, a redirect included.
type statusError struct {
	code       int
	path, body string
	tokenSent  bool
}

func (e *statusError) Error() string { return fmt.Sprintf("%d %s", e.code, e.body) }

// answeredWith reports whether an error is an answer with one of these codes.
func answeredWith(err error, codes ...int) bool {
	status, answered := errors.AsType[*statusError](err)
	return answered && slices.Contains(codes, status.code)
}

func isForbidden(err error) bool { return answeredWith(err, http.StatusForbidden) }

func (c *Client) readJSON(ctx context.Context, target string, reply any) error {
	response, err := c.request(ctx, http.MethodGet, target)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	return decode(response.Body, reply)
}

func decode(body io.Reader, reply any) error {
	if err := json.NewDecoder(body).Decode(reply); err != nil {
		return err
	}
	_, err := io.Copy(io.Discard, body) // so that the connection can be used again
	return err
}

// request gives a 200 with a bounded body, which the caller must close. target is an escaped path and query.
func (c *Client) request(ctx context.Context, method, target string) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, c.base.String()+target, nil)
	if err != nil {
		return nil, err
	}
	token, chosen := ctx.Value(chosenToken{}).(string)
	if !chosen {
		token = c.tokens.tokenWithin(ctx)
	}
	if token != "" {
		request.Header.Set(tokenHeader, token)
	}
	user, password, _ := strings.Cut(c.basicAuth, ":")
	if c.basicAuth != "" {
		request.SetBasicAuth(user, password)
	}

	response, err := c.transport.RoundTrip(request)
	if err != nil {
		return nil, &transportError{cause: err, words: redact(cluster.RootCause(err).Error(), request)}
	}
	if response.StatusCode == http.StatusOK {
		limit := int64(maxReplyBytes)
		if strings.HasSuffix(request.URL.Path, membersPath) {
			limit = maxListBytes
		}
		response.Body = http.MaxBytesReader(nil, response.Body, limit)
		return response, nil
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(http.MaxBytesReader(nil, response.Body, maxErrorBodyBytes))
	if tooLong, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return nil, tooLong
	} else if err != nil {
		body = nil // the code says enough, and a part of it may end in a part of the token
	}
	words := strings.Join(strings.Fields(redact(string(body), request)), " ")
	return nil, &statusError{code: response.StatusCode, path: request.URL.Path, body: words, tokenSent: token != ""}
}

// transportError is a request that got no answer, in words that are safe to show.
type transportError struct {
	cause error
	words string
}

func (e *transportError) Error() string { return e.words }
func (e *transportError) Unwrap() error { return e.cause }

// redact removes a request's credentials from text: whatever answers on the
// agent's port may echo them.
func redact(text string, request *http.Request) string {
	_, password, _ := request.BasicAuth()
	return censor.Secrets(text, request.Header.Get(tokenHeader), strings.TrimPrefix(request.Header.Get("Authorization"), "Basic "), password)
}
