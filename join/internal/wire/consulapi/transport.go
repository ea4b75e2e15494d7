package consulapi

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/hashicorp/consul/api"

	"github.com/consul-join/consul-join/internal/censor"
	"github.com/consul-join/consul-join/join/internal/cluster"
)

const (
	maxReplyBytes     = 32 << 20
	maxListBytes      = 128 << 20
	maxErrorBodyBytes = 1 << 20
	tokenHeader       = "X-Consul-Token" //nolint:gosec // a header's name

	// placeholderToken keeps consul/api from opening $CONSUL_HTTP_TOKEN_FILE, which it does
	// unless it is given a token that differs from $CONSUL_HTTP_TOKEN. No variable can hold a NUL.
	placeholderToken = "\x00"
)

// consul gives a consul/api client whose calls end with ctx. They send the token
// that [withToken] put in ctx, or else the one in use, and never that of their options.
// Pass their errors to explain, or to explainStatus if the call goes on to the servers.
func (c *Client) consul(ctx context.Context) *api.Client {
	return c.consulOver(boundTransport{client: c, ctx: ctx})
}

func (c *Client) consulOver(transport boundTransport) *api.Client {
	// NewClient fails only on a file or on a scheme in the address, and is given neither.
	client, _ := api.NewClient(&api.Config{
		Scheme: c.base.Scheme, Address: c.base.Host, PathPrefix: c.base.Path, Token: placeholderToken,
		HttpClient: &http.Client{Transport: transport},
	})
	return client
}

// boundTransport lies beneath consul/api. It holds the context, since many of that package's calls take none.
type boundTransport struct {
	client *Client
	ctx    context.Context
	list   *memberStream // takes the reply, if that is a list of members
}

// RoundTrip gives a reply of bounded size. Any status that is not a
// result is an error, so that net/http never sees a redirect.
func (t boundTransport) RoundTrip(original *http.Request) (*http.Response, error) {
	request := t.prepare(original)
	response, err := t.client.transport.RoundTrip(request)
	if err != nil {
		return nil, &transportError{cause: err, words: redact(cluster.RootCause(err).Error(), request)}
	}
	stream := response.Body
	if t.list != nil && response.StatusCode == http.StatusOK {
		t.list.ReadCloser = http.MaxBytesReader(nil, stream, maxListBytes)
		response.Body = t.list
		return response, nil
	}
	defer func() { _ = stream.Close() }()

	var body []byte
	if response.StatusCode == http.StatusOK {
		body, err = readAtMost(maxReplyBytes, stream)
	} else {
		body, err = readFailure(request, response)
	}
	if err != nil {
		return nil, err
	}
	response.Body = io.NopCloser(bytes.NewReader(body))
	return response, nil
}

// prepare gives a request its context and credentials, and drops what consul/api took from the environment.
func (t boundTransport) prepare(original *http.Request) *http.Request {
	request := original.Clone(t.ctx)
	query := request.URL.Query()
	query.Del("ns")
	query.Del("partition")
	if strings.Contains(request.URL.Path, "/v1/health/") && len(query) == 0 {
		query.Set("leader", "") // or else discovery_max_stale lets any server answer; consul/api has no such option
	}
	request.URL.RawQuery = query.Encode()

	token, chosen := t.ctx.Value(chosenToken{}).(string)
	if !chosen {
		token = t.client.tokens.tokenWithin(t.ctx)
	}
	request.Header.Del(tokenHeader)
	if token != "" {
		request.Header.Set(tokenHeader, token)
	}
	if t.client.basicAuth != "" {
		user, password, _ := strings.Cut(t.client.basicAuth, ":")
		request.SetBasicAuth(user, password)
	}
	return request
}

func readAtMost(limit int64, stream io.ReadCloser) ([]byte, error) {
	return io.ReadAll(http.MaxBytesReader(nil, stream, limit))
}

// readFailure reads an answer other than 200. It gives the body of one that
// consul/api may take for a result, and a [*statusError] for any other.
func readFailure(request *http.Request, response *http.Response) ([]byte, error) {
	body, err := readAtMost(maxErrorBodyBytes, response.Body)
	if tooLong, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return nil, tooLong
	}
	if err != nil {
		body = nil // the code says enough, and a part of it may end in a part of the token
	}
	words := strings.Join(strings.Fields(redact(string(body), request)), " ")

	maybeMissingEntry := response.StatusCode == http.StatusNotFound
	reportsUnhealthyServers := response.StatusCode == http.StatusTooManyRequests && json.Valid(body)
	if maybeMissingEntry || reportsUnhealthyServers {
		return []byte(words), nil
	}
	return nil, &statusError{
		StatusError: api.StatusError{Code: response.StatusCode, Body: words},
		path:        request.URL.Path,
		tokenSent:   request.Header.Get(tokenHeader) != "",
	}
}

// statusError adds to consul/api's error what it takes to explain a denial.
type statusError struct {
	api.StatusError
	path      string
	tokenSent bool
}

func (e *statusError) Error() string { return fmt.Sprintf("%d %s", e.Code, e.Body) }
func (e *statusError) Unwrap() error { return e.StatusError }

// answerIn finds the agent's answer in an error, whether the transport or consul/api turned it down.
func answerIn(err error) (*statusError, bool) {
	if status, ok := errors.AsType[*statusError](err); ok {
		return status, true
	}
	status, ok := errors.AsType[api.StatusError](err)
	return &statusError{StatusError: status}, ok
}

// answeredWith reports whether an error is an answer with one of these codes.
func answeredWith(err error, codes ...int) bool {
	status, answered := errors.AsType[api.StatusError](err)
	return answered && slices.Contains(codes, status.Code)
}

func isForbidden(err error) bool { return answeredWith(err, http.StatusForbidden) }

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
	return censor.Secrets(text, request.Header.Get(tokenHeader),
		strings.TrimPrefix(request.Header.Get("Authorization"), "Basic "), password)
}
