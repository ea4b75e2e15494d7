package monitor

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"strconv"
	"time"

	"github.com/consul-join/consul-join/cmd/consul-join/internal/safetext"
	"github.com/consul-join/consul-join/join"
)

const (
	requestLimit = 10 * time.Second
	idleLimit    = time.Minute
)

// Server serves /healthz, /readyz, /status and /metrics.
type Server struct {
	health   *Health
	metrics  *exporter
	listener net.Listener
	http     *http.Server
}

// Listen starts serving on a HOST:PORT.
func Listen(ctx context.Context, address string, health *Health) (*Server, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	s := &Server{health: health, metrics: newExporter(health), listener: listener}
	routes := http.NewServeMux()
	routes.HandleFunc("GET /healthz", s.serveHealth)
	routes.HandleFunc("GET /readyz", s.serveReadiness)
	routes.HandleFunc("GET /status", s.serveStatus)
	routes.Handle("GET /metrics", s.metrics)
	s.http = &http.Server{
		Handler: routes, MaxHeaderBytes: 16 << 10,
		ReadHeaderTimeout: requestLimit / 2, ReadTimeout: requestLimit, WriteTimeout: requestLimit, IdleTimeout: idleLimit,
		ConnState: new(connections).track,
		ErrorLog:  log.New(io.Discard, "", 0), // a stray client is no news, and would break JSON logs
	}
	go func() { _ = s.http.Serve(listener) }() // it ends with Close
	return s, nil
}

// Addr is the address in use, which matters where the port was 0.
func (s *Server) Addr() net.Addr { return s.listener.Addr() }

// Record counts a finished round.
func (s *Server) Record(report join.Report) { s.metrics.record(report) }

// Close stops serving at once.
func (s *Server) Close() { _ = s.http.Close() }

func (s *Server) serveHealth(w http.ResponseWriter, _ *http.Request) {
	if !s.health.looping() {
		http.Error(w, "consul-join is stuck, and has stopped checking the agent; restart it", http.StatusServiceUnavailable)
		return
	}
	http.Error(w, "ok", http.StatusOK)
}

func (s *Server) serveReadiness(w http.ResponseWriter, _ *http.Request) {
	report := s.health.latest()
	code := http.StatusServiceUnavailable
	if report.Err() == nil {
		code = http.StatusOK
	}
	// Quoted, because the answer often lands on a terminal.
	http.Error(w, fmt.Sprintf("%s: %s", report.Reason, strconv.Quote(CauseFirst(report))), code)
}

func (s *Server) serveStatus(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(safetext.Writer{To: w}).Encode(s.health.latest()) // a client that went away needs no answer
}

// CauseFirst gives a report's message, after the error in the cluster that it does not tell of.
func CauseFirst(report join.Report) string {
	for _, f := range report.Findings {
		told := f.Code == report.Reason || report.Reason == join.ReasonNotReady
		if f.Severity == join.SeverityError && !told {
			return f.Message + "; " + report.Message
		}
	}
	return report.Message
}
