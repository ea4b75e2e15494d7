package consulapi

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/consul-join/consul-join/internal/censor"
	"github.com/consul-join/consul-join/join/internal/cluster"
)

const (
	maxAgentReplyBytes = 256 << 20
	maxErrorBodyBytes  = 8 << 10
	tokenHeader        = "X-Consul-Token" //nolint:gosec // a header's name
)

// statusError is any answer but 200, a redirect included.
type statusError struct {
	code      int
	body      string
	tokenSent bool
}

func (e *statusError) Error() string { return fmt.Sprintf("%d %s", e.code, e.body) }

// roundTripper gives each request its context and credentials, and bounds the reply.
type roundTripper struct {
	ctx    context.Context
	client *Client
}

func (c *Client) httpClient(ctx context.Context) *http.Client {
	return &http.Client{Transport: roundTripper{ctx: ctx, client: c}}
}

func (t roundTripper) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(t.ctx)
	request.Header.Del(tokenHeader)
	token, chosen := t.ctx.Value(chosenToken{}).(string)
	if !chosen {
		token = t.client.tokens.token()
	}
	if token != "" {
		request.Header.Set(tokenHeader, token)
	}
	user, password, _ := strings.Cut(t.client.basicAuth, ":")
	if t.client.basicAuth != "" {
		request.SetBasicAuth(user, password)
	}

	response, err := t.client.transport.RoundTrip(request)
	if err != nil {
		return nil, &transportError{cause: err, words: redact(cluster.RootCause(err).Error(), request)}
	}
	if response.StatusCode == http.StatusOK {
		response.Body = http.MaxBytesReader(nil, response.Body, maxAgentReplyBytes)
		return response, nil
	}
	defer func() { _ = response.Body.Close() }()
	body, _ := io.ReadAll(io.LimitReader(response.Body, maxErrorBodyBytes)) // the code says enough without it
	words := strings.Join(strings.Fields(redact(string(body), request)), " ")
	return nil, &statusError{code: response.StatusCode, body: words, tokenSent: token != ""}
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
