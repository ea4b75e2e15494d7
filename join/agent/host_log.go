package agent

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/consul-join/consul-join/internal/censor"
	"github.com/consul-join/consul-join/internal/uninterruptible"
	"github.com/consul-join/consul-join/join/agent/internal/consulconfig"
	"github.com/consul-join/consul-join/join/report"
)

const (
	maxLogBytes  = 256 << 10
	maxLineBytes = 500
	linesShown   = 5
	uuid         = `[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}`
)

// LastErrors gives the end of what the agent has complained of, or nil. It reads the journal, which has what
// the agent says before it opens a file, and else log_file.
func (p *Profile) LastErrors(ctx context.Context) *report.AgentLog {
	if p.found == nil {
		return nil
	}
	unit := p.Unit
	if p.Source == UsualPlaces {
		unit = "consul.service"
	}
	if unit != "" {
		// Newest first, so that the limit cuts off the oldest.
		//nolint:gosec // a unit's name
		journal := exec.CommandContext(ctx, "journalctl", "--unit="+unit, "--lines=300", "--reverse", "--output=cat",
			"--quiet", "--no-pager")
		if log := p.complaints("the journal of "+unit, strings.Split(output(journal), "\n")); log != nil {
			return log
		}
	}
	logFile := p.config.Get(consulconfig.LogFile).Value
	if logFile != "" && !filepath.IsAbs(logFile) && p.config.WorkDir != "" {
		logFile = p.config.WorkDir + string(filepath.Separator) + logFile // a final slash has a meaning
	}
	if !filepath.IsAbs(logFile) {
		return nil
	}
	log, _ := uninterruptible.Do(ctx, fmt.Sprintf("log %p", p), func() (*report.AgentLog, error) {
		var path, text string
		read := func() { path, text = tail(logFile) }
		if user := p.user(); os.Geteuid() == 0 {
			asUser(user, read) // whoever writes the files chooses the path
		} else {
			read()
		}
		lines := strings.Split(text, "\n")
		slices.Reverse(lines)
		return p.complaints(path, lines), nil
	})
	return log
}

// tail reads the end of the newest file. Older versions put a time into its name, and newer ones into those of
// the rest.
func tail(logFile string) (path, text string) {
	dir, name := filepath.Split(logFile)
	name = cmp.Or(name, "consul.log")
	stem, ext := strings.TrimSuffix(name, filepath.Ext(name)), cmp.Or(filepath.Ext(name), ".log")
	rotated := regexp.MustCompile("^" + regexp.QuoteMeta(stem) + `-\d+` + regexp.QuoteMeta(ext) + "$")
	var newest os.FileInfo
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if entry.Name() != name && !rotated.MatchString(entry.Name()) {
			continue
		}
		info, err := os.Stat(filepath.Join(dir, entry.Name()))
		if err == nil && info.Mode().IsRegular() && info.Size() > 0 &&
			(newest == nil || info.ModTime().After(newest.ModTime())) {
			newest, path = info, filepath.Join(dir, entry.Name())
		}
	}
	file, err := os.Open(path) //nolint:gosec // the agent's own log
	if err != nil {
		return "", ""
	}
	defer file.Close()
	from := max(newest.Size()-maxLogBytes, 0)
	end, _ := io.ReadAll(io.NewSectionReader(file, from, maxLogBytes))
	if text = string(end); from > 0 {
		_, text, _ = strings.Cut(text, "\n") // half a line may hold half a secret
	}
	return path, text
}

// complaints takes lines, newest first, back to the agent's last good start. It leaves out only what is known
// to be routine.
func (p *Profile) complaints(source string, lines []string) *report.AgentLog {
	var (
		started = regexp.MustCompile(`(?i)agent running!|started state syncer`)
		routine = regexp.MustCompile(`\[(INFO|DEBUG|TRACE)\]|"@level":"(info|debug|trace)"|^==> (Starting|Log data)|` +
			`^\s+[A-Z][\w -]+: |` +
			`^(Start|Stopp)(ing|ed) |Deactivated successfully|Consumed .* CPU|Scheduled restart|` +
			`^\t|^goroutine |^created by |^[\w./]+\(.*\)$|` +
			`Shutdown without a Leave|context canceled|^Hint: |^No journal files`)
		lesser = regexp.MustCompile(`\[WARN\]|"@level":"warn"|\.service\b|^Failed to start `)
		digits = regexp.MustCompile(`\d+`)
	)
	log, seen := &report.AgentLog{Source: source}, map[string]bool{}
	for _, line := range lines {
		if started.MatchString(line) {
			break
		}
		gist := digits.ReplaceAllString(line, "")
		if strings.TrimSpace(line) == "" || routine.MatchString(line) || seen[gist] {
			continue
		}
		seen[gist] = true
		isLastError := log.LastError == "" && !lesser.MatchString(line)
		if isLastError {
			log.LastError = p.quote(line)
		}
		if isLastError || len(log.Lines) < linesShown {
			log.Lines = slices.Insert(log.Lines, 0, p.quote(line))
		}
	}
	if len(log.Lines) == 0 {
		return nil
	}
	return log
}

// quote hides the secrets in the files, and whatever is shaped like a token, a gossip key, or a parser's echo
// of a value.
func (p *Profile) quote(words string) string {
	secrets := slices.Clone(p.config.Secrets)
	for _, secret := range []Secret{p.Gossip.Key, p.Tokens.Own(), p.Tokens.Recovery, p.Tokens.Registration, p.Tokens.DNS} {
		secrets = append(secrets, string(secret))
	}
	words = censor.Credentials(strings.TrimSpace(words), secrets...)
	shapes := regexp.MustCompile(uuid + `|[A-Za-z0-9+/]{43}=|[A-Za-z0-9+/]{22}==|(IDENT|STRING|value:) \S+`)
	if words = shapes.ReplaceAllString(words, censor.Mark); len(words) > maxLineBytes {
		words = words[:maxLineBytes] + "..."
	}
	return strings.ToValidUTF8(words, "")
}
