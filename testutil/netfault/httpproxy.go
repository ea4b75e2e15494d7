package netfault

import (
	"log/slog"
	"net/http"
	"net/http/httputil"
	"net/netip"
	"net/url"
	"strings"
	"sync"
	"time"
)

// APIProxy stands in front of an agent's HTTP API and counts the requests.
type APIProxy struct {
	addr    netip.AddrPort
	server  *http.Server
	forward *httputil.ReverseProxy

	mu        sync.Mutex
	requests  map[string]int
	overrides map[string]http.Handler
}

// StartHTTPProxy forwards plain HTTP from addr to agent.
func StartHTTPProxy(addr, agent netip.AddrPort) (*APIProxy, error) {
	listener, err := listen(addr)
	if err != nil {
		return nil, err
	}
	p := &APIProxy{
		addr:      addrOf(listener),
		forward:   httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: agent.String()}),
		requests:  map[string]int{},
		overrides: map[string]http.Handler{},
	}
	p.forward.Transport = &http.Transport{DisableKeepAlives: true}
	p.forward.ErrorLog = slog.NewLogLogger(slog.DiscardHandler, slog.LevelError)
	p.server = &http.Server{Handler: http.HandlerFunc(p.handle), ReadHeaderTimeout: time.Minute}
	go func() { _ = p.server.Serve(listener) }()
	return p, nil
}

func (p *APIProxy) handle(w http.ResponseWriter, r *http.Request) {
	var handler http.Handler = p.forward
	p.mu.Lock()
	p.requests[r.URL.Path]++
	longest := -1
	for prefix, override := range p.overrides {
		if strings.HasPrefix(r.URL.Path, prefix) && len(prefix) > longest {
			handler, longest = override, len(prefix)
		}
	}
	p.mu.Unlock()
	handler.ServeHTTP(w, r)
}

// Addr is where the proxy listens.
func (p *APIProxy) Addr() netip.AddrPort { return p.addr }

// URL is the proxy's address, fit for --http-addr.
func (p *APIProxy) URL() string { return "http://" + p.addr.String() }

// Requests counts the requests whose path starts with prefix.
func (p *APIProxy) Requests(prefix string) int {
	p.mu.Lock()
	defer p.mu.Unlock()
	total := 0
	for path, n := range p.requests {
		if strings.HasPrefix(path, prefix) {
			total += n
		}
	}
	return total
}

// Override has handler answer in the agent's place for paths that start with
// prefix. A nil handler gives them back to the agent.
func (p *APIProxy) Override(prefix string, handler http.HandlerFunc) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if handler == nil {
		delete(p.overrides, prefix)
		return
	}
	p.overrides[prefix] = handler
}

// Close stops the proxy and drops every connection.
func (p *APIProxy) Close() { p.server.Close() }
