package main

import (
	"context"
	"log/slog"

	"github.com/consul-join/consul-join/cmd/consul-join/internal/consulconfig"
	"github.com/consul-join/consul-join/join"
)

// reloader makes a new set-up when Consul's configuration, its stored tokens or a TLS file changes.
// Token and key files need none: they are read each time they are used.
type reloader struct {
	in      *invocation
	log     *slog.Logger
	onRound func(join.Report)

	current     *setup
	configPrint string
	tlsPrint    string
}

func (r *reloader) load(ctx context.Context) (*join.Config, error) {
	passedOver := r.in.findConfigIfAsked(ctx)
	configPrint := consulconfig.Fingerprint(r.in.allConfigPaths())
	s, err := r.in.newSetup(ctx)
	if err != nil {
		return nil, err
	}
	r.close()
	r.current, r.configPrint, r.tlsPrint = s, configPrint, fingerprintFiles(s.tlsFiles)
	for _, warning := range append(passedOver, s.warnings...) {
		r.log.Warn(warning)
	}
	s.config.OnRound = r.onRound
	return &s.config, nil
}

// reload returns nil when nothing has changed. After a failure it tries again each time.
func (r *reloader) reload(ctx context.Context) (*join.Config, error) {
	if r.configPrint == consulconfig.Fingerprint(r.in.allConfigPaths()) && r.tlsPrint == fingerprintFiles(r.current.tlsFiles) &&
		!r.current.storedTokens.Changed() {
		return nil, nil //nolint:nilnil // how Watch is told to carry on
	}
	config, err := r.load(ctx)
	if err == nil {
		r.log.Info("read the changed configuration")
	}
	return config, err
}

func (r *reloader) close() {
	if r.current != nil {
		r.current.client.Close()
	}
}

func fingerprintFiles(names []string) string {
	var paths []consulconfig.Path
	for _, name := range names {
		if name != "" {
			paths = append(paths, consulconfig.Path{Name: name})
		}
	}
	return consulconfig.Fingerprint(paths)
}
