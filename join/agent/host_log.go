package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/consul-join/consul-join/internal/censor"
	"github.com/consul-join/consul-join/internal/uninterruptible"
	"github.com/consul-join/consul-join/join/agent/internal/consulconfig"
	"github.com/consul-join/consul-join/join/report"
)

const (
	maxLogBytes  = 256 << 10
	maxLineBytes = 500
	linesShown   = 5
	maxRepeated  = 50
	uuid         = `[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}`
)

// LastErrors gives the end of what the agent has complained of since it started, or nil where no log can be read.
// It tries the journal, which has what the agent says before it opens a file; log_file; and a file that
// the running agent's output goes to.
func (p *Profile) LastErrors(ctx context.Context) *report.AgentLog {
	if p.found == nil {
		return nil
	}
	var quiet *report.AgentLog
	for _, read := range []func(context.Context) logTail{p.readJournal, p.readLogFile, p.readOutput} {
		tail := read(ctx)
		if len(tail.lines) == 0 {
			continue
		}
		log := p.complaints(tail.source, tail.lines)
		if len(log.Lines) > 0 {
			return log
		}
		quiet = cmp.Or(quiet, log)
	}
	return quiet
}

// logTail is the end of a log.
type logTail struct {
	source string
	lines  []string // newest first
}

func (p *Profile) readJournal(ctx context.Context) logTail {
	unit := p.Unit
	if p.Source == UsualPlaces {
		unit = "consul.service"
	}
	if unit == "" {
		return logTail{}
	}
	// Newest first, so that the limit cuts off the oldest.
	//nolint:gosec // a unit's name
	journal := exec.CommandContext(ctx, "journalctl", "--unit="+unit, "--lines=1000", "--reverse", "--output=cat",
		"-q", "--no-pager")
	return logTail{"the journal of " + unit, slices.Collect(strings.Lines(output(journal)))}
}

func (p *Profile) readLogFile(ctx context.Context) logTail {
	logFile := p.config.Get(consulconfig.LogFile).Value
	if logFile != "" && !filepath.IsAbs(logFile) && p.config.WorkDir != "" {
		logFile = p.config.WorkDir + string(filepath.Separator) + logFile // a final slash has a meaning
	}
	if !filepath.IsAbs(logFile) {
		return logTail{}
	}
	tail, _ := uninterruptible.Do(ctx, "read "+logFile, func() (tail logTail, _ error) {
		read := func() { tail = tailOf(newestLogFile(logFile)) }
		if os.Geteuid() == 0 {
			asUser(p.user(), read) // whoever writes the files chooses the path
		} else {
			read()
		}
		return tail, nil
	})
	return tail
}

// readOutput finds nothing where the output goes to a pipe or a terminal.
func (p *Profile) readOutput(ctx context.Context) logTail {
	if p.Source != Process {
		return logTail{}
	}
	stdout := fmt.Sprintf("/proc/%d/fd/1", p.PID)
	tail, _ := uninterruptible.Do(ctx, "read "+stdout, func() (logTail, error) { return tailOf(stdout), nil })
	tail.source, _ = os.Readlink(stdout)
	return tail
}

// newestLogFile is the one in use. Older versions put a time into its name, and newer ones into those of the rest.
func newestLogFile(logFile string) (path string) {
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
	return path
}

func tailOf(path string) logTail {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return logTail{}
	}
	file, err := os.Open(path) //nolint:gosec // the agent's own log
	if err != nil {
		return logTail{}
	}
	defer file.Close()
	from := max(info.Size()-maxLogBytes, 0)
	end, _ := io.ReadAll(io.NewSectionReader(file, from, maxLogBytes))
	text := string(end)
	if from > 0 {
		_, text, _ = strings.Cut(text, "\n") // half a line may hold half a secret
	}
	lines := slices.Collect(strings.Lines(text))
	slices.Reverse(lines)
	return logTail{path, lines}
}

// complaints takes lines, newest first, back to the agent's last good start. It leaves out only what is known
// to be routine.
func (p *Profile) complaints(source string, lines []string) *report.AgentLog {
	routine := regexp.MustCompile(`^==> (Starting|Log data)|^\s+[A-Z][\w -]+: |` +
		`^(Start|Stopp)(ing|ed) |Deactivated successfully|Consumed .* CPU|Scheduled restart|` +
		`^\t|^goroutine |^created by |^[\w./]+\(.*\)$|` +
		`Shutdown without a Leave|context canceled|^Hint: |^No journal files`)
	lesser := regexp.MustCompile(`\[WARN\]|"@level":"warn"|\.service\b|^Failed to start |^==> Retrying `)

	isNoElection := func(line string) bool { return !strings.Contains(line, "New leader elected") }
	log := &report.AgentLog{Source: source, Elections: timesOf(slices.DeleteFunc(slices.Clone(lines), isNoElection))}
	for _, same := range groupByWords(wholeEntries(lines)) {
		line := same[0]
		if routine.MatchString(line) {
			continue
		}
		isLastError := log.LastError == "" && !lesser.MatchString(line)
		if isLastError {
			log.LastError = p.quote(line)
		}
		if isLastError || len(log.Lines) < linesShown {
			log.Lines = slices.Insert(log.Lines, 0, p.quote(line))
		}
		if len(same) > 1 && hasLevel(line, "ERROR") && len(log.Repeated) < maxRepeated {
			log.Repeated = append(log.Repeated, report.RepeatedError{Line: p.quote(line), Times: timesOf(same)})
		}
	}
	return log
}

// groupByWords groups the lines that differ only in their numbers, and drops those below a warning.
// It uses no regular expression, since doctor reads thousands of lines on every run.
func groupByWords(lines []string) (groups [][]string) {
	withoutDigits := func(r rune) rune {
		if '0' <= r && r <= '9' {
			return -1
		}
		return r
	}
	byWords := map[string]int{}
	for _, line := range lines {
		line = strings.TrimRight(line, "\r\n")
		if strings.Contains(line, "agent running!") || strings.Contains(line, "tarted state syncer") {
			break
		}
		if strings.TrimSpace(line) == "" || hasLevel(line, "INFO") || hasLevel(line, "DEBUG") || hasLevel(line, "TRACE") {
			continue
		}
		words := strings.Map(withoutDigits, line)
		if _, seen := byWords[words]; !seen {
			byWords[words], groups = len(groups), append(groups, nil)
		}
		groups[byWords[words]] = append(groups[byWords[words]], line)
	}
	return groups
}

// hasLevel takes a line as text, or as under log_json.
func hasLevel(line, level string) bool {
	return strings.Contains(line, "["+level+"]") || strings.Contains(line, `"@level":"`+strings.ToLower(level)+`"`)
}

// timesOf passes over a line without a time.
func timesOf(lines []string) (times []time.Time) {
	for _, line := range lines {
		var fields struct {
			Time time.Time `json:"@timestamp"`
		}
		first, _, _ := strings.Cut(strings.TrimSpace(line), " ")
		at, err := time.Parse("2006-01-02T15:04:05Z0700", first)
		if err != nil {
			err = json.Unmarshal([]byte(line), &fields)
			at = fields.Time
		}
		if err == nil {
			times = append(times, at)
		}
	}
	return times
}

// quote hides the secrets in the files, and whatever is shaped like a token, a gossip key, or a parser's echo
// of a value.
func (p *Profile) quote(words string) string {
	secrets := slices.Clone(p.config.Secrets)
	for _, secret := range []Secret{
		p.Gossip.Key, p.Tokens.Agent, p.Tokens.Default, p.Tokens.Recovery, p.Tokens.Registration, p.Tokens.DNS,
	} {
		secrets = append(secrets, string(secret))
	}
	words = censor.Credentials(strings.TrimSpace(words), secrets...)
	shapes := regexp.MustCompile(uuid + `|[A-Za-z0-9+/]{43}=|[A-Za-z0-9+/]{22}==|(IDENT|STRING|value:) \S+`)
	words = shapes.ReplaceAllString(words, censor.Mark)
	if len(words) > maxLineBytes {
		words = words[:maxLineBytes] + "..."
	}
	return strings.ToValidUTF8(words, "")
}
