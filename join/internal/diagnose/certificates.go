package diagnose

import (
	"fmt"
	"slices"
	"time"

	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/report"
)

const (
	checkCertificates = "certificates"
	day               = 24 * time.Hour
	expiryNotice      = 14 * day
)

// Holder is a certificate, and whose it is.
type Holder struct {
	Name string
	cluster.Certificate
}

// Certificates warns of those that end soon: the servers', their authorities',
// and any others. One that has ended fails in TLS, and is reported there.
func Certificates(answers []cluster.ServerAnswer, now time.Time, others ...Holder) Result {
	holders := slices.Clone(others)
	for _, a := range answers {
		for _, cert := range a.Chain {
			holder := Holder{a.Server.Name, cert}
			if cert.Authority {
				holder.Name = fmt.Sprintf("the CA %q", cert.Name)
			}
			if !slices.Contains(holders, holder) {
				holders = append(holders, holder)
			}
		}
	}
	if len(holders) == 0 {
		return Result{}
	}

	slices.SortStableFunc(holders, func(a, b Holder) int { return a.NotAfter.Compare(b.NotAfter) })
	var findings []report.Finding
	for _, h := range holders {
		if h.NotAfter.Sub(now) >= expiryNotice {
			break
		}
		fix := "renew it, and run consul reload on " + h.Name
		if h.Authority {
			fix = "add a new CA to every agent's ca_file, and then replace the certificates that this one signed"
		}
		findings = append(findings, newFinding(report.CodeCertificateExpiring, h.Name,
			fmt.Sprintf("the certificate of %s %s", h.Name, ends(h.NotAfter, now)), fix))
	}
	if len(findings) > 0 {
		return failed(checkCertificates, findings...)
	}
	return passed(checkCertificates, "the first of %d %s", len(holders), ends(holders[0].NotAfter, now))
}

func ends(end, now time.Time) string {
	date := end.UTC().Format("2006-01-02 15:04 UTC")
	if end.Before(now) {
		return "ended on " + date
	}
	return fmt.Sprintf("ends in %s, on %s", span(end.Sub(now)), date)
}

// span gives a time in whole days, or in hours below two days.
func span(d time.Duration) string {
	if d < 2*day {
		return cluster.Count(int(d.Round(time.Hour)/time.Hour), "hour", "hours")
	}
	return cluster.Count(int(d.Round(day)/day), "day", "days")
}
