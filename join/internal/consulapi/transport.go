package consulapi

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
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

// roundTripper gives each request its context and credentials, and bounds the reply.
type roundTripper struct {
	ctx    context.Context
	client *Client
}

func (c *Client) httpClient(ctx context.Context) *http.Client {
	return &http.Client{Transport: roundTripper{ctx: ctx, client: c}}
}

// request gives the body of a 200, which the caller must close. target is an escaped path and query.
func (c *Client) request(ctx context.Context, method, target string) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(ctx, method, c.base.String()+target, nil)
	if err != nil {
		return nil, err
	}
	response, err := c.httpClient(ctx).Do(request)
	if err != nil {
		return nil, err
	}
	return response.Body, nil
}

func (c *Client) readJSON(ctx context.Context, target string, reply any) error {
	body, err := c.request(ctx, http.MethodGet, target)
	if err != nil {
		return err
	}
	defer func() { _ = body.Close() }()
	if err := json.NewDecoder(body).Decode(reply); err != nil {
		return err
	}
	_, err = io.Copy(io.Discard, body) // so that the connection can be used again
	return err
}

func (t roundTripper) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(t.ctx)
	request.Header.Del(tokenHeader)
	token, chosen := t.ctx.Value(chosenToken{}).(string)
	if !chosen {
		token = t.client.tokens.tokenWithin(t.ctx)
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
