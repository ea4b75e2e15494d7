package checks

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/internal/wire/serverrpc"
	"github.com/consul-join/consul-join/join/report"
)

// The codes of this check.
var (
	CodeCertificateExpiring = report.Define(report.CodeInfo{
		Code: "certificate_expiring", Severity: report.SeverityWarning,
		HiddenBy: []report.Code{CodeRPCTLS},
		Causes:   "A certificate expires within 14 days. Certificates that Consul renews by itself are not reported.",
		Fix:      "Renew it, and run `consul reload`.",
	})
)

const (
	checkCertificates = "certificates"
	day               = 24 * time.Hour
	expiryNotice      = 14 * day
)

// holder is a certificate, and whose it is.
type holder struct {
	name string
	cluster.Certificate
}

// checkCertificates looks at the agent's own certificate, in its file, and at those that the servers show.
func (e *examination) checkCertificates(ctx context.Context) Result {
	answers := slices.Clone(e.probed().cluster.Answers)
	own, whyNot := e.ownCertificate(ctx)
	for i := range answers {
		a := &answers[i]
		if a.Server.UseTLS && a.Outcome == cluster.RPCOpen && len(a.Chain) == 0 && (whyNot == "" || len(own) > 0) {
			whyNot = a.Cause
		}
		// A server would otherwise be named twice: by its file, and by its port.
		if len(own) > 0 && a.Server.Name == e.self.Name && len(a.Chain) > 0 {
			if a.Chain[0].NotAfter.Before(own[0].NotAfter) {
				own = nil // the file was renewed, and the agent has not reloaded it
			} else {
				a.Chain = a.Chain[1:]
			}
		}
	}
	r := certificates(answers, e.began, own...)
	if len(r.Findings) == 0 && whyNot != "" {
		return Skipped(checkCertificates, "%s", whyNot)
	}
	return r
}

func (e *examination) ownCertificate(ctx context.Context) (own []holder, whyNot string) {
	if e.prober.RPC.CertFile == "" {
		return nil, ""
	}
	// The probes may have used up the time, and this is only a file.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cluster.WrapUp/2)
	defer cancel()
	cert, err := (&serverrpc.TLS{CertFile: e.prober.RPC.CertFile}).OwnCertificate(ctx)
	if err != nil {
		return nil, err.Error()
	}
	return []holder{{e.name(), cert}}, ""
}

// certificates warns of those that end soon: the servers', their authorities',
// and any others. One that has ended fails in TLS, and is reported there.
func certificates(answers []cluster.ServerAnswer, now time.Time, others ...holder) Result {
	holders := slices.Clone(others)
	for _, a := range answers {
		for _, cert := range a.Chain {
			h := holder{a.Server.Name, cert}
			if cert.Authority {
				h.name = fmt.Sprintf("the CA %q", cert.Name)
			}
			if !slices.Contains(holders, h) {
				holders = append(holders, h)
			}
		}
	}
	if len(holders) == 0 {
		return Result{}
	}

	slices.SortStableFunc(holders, func(a, b holder) int { return a.NotAfter.Compare(b.NotAfter) })
	var findings []report.Finding
	for _, h := range holders {
		if h.NotAfter.Sub(now) >= expiryNotice {
			break
		}
		fix := "on " + h.name + ", put a renewed certificate in the file that the setting cert_file names, " +
			"and run consul reload"
		if h.Authority {
			fix = "add a new CA to every agent's ca_file, and then replace the certificates that this one signed"
		}
		findings = append(findings, NewFinding(CodeCertificateExpiring, h.name,
			fmt.Sprintf("the certificate of %s %s", h.name, ends(h.NotAfter, now)), fix))
	}
	if len(findings) > 0 {
		return Failed(checkCertificates, findings...)
	}
	return Passed(checkCertificates, "%d checked; the earliest %s", len(holders), ends(holders[0].NotAfter, now))
}

func ends(end, now time.Time) string {
	date := end.UTC().Format("2006-01-02 15:04 UTC")
	if end.Before(now) {
		return "expired on " + date
	}
	return fmt.Sprintf("expires in %s, on %s", span(end.Sub(now)), date)
}

// span gives a time in whole days, or in hours below two days.
func span(d time.Duration) string {
	if d < 2*day {
		return cluster.Count(int(d.Round(time.Hour)/time.Hour), "hour", "hours")
	}
	return cluster.Count(int(d.Round(day)/day), "day", "days")
}
