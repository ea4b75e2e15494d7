package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strconv"
	"strings"
	"syscall"
	"unicode"
	"unicode/utf8"

	"golang.org/x/term"

	"github.com/consul-join/consul-join/cmd/consul-join/internal/flagnames"
	"github.com/consul-join/consul-join/cmd/consul-join/internal/logsink"
	"github.com/consul-join/consul-join/cmd/consul-join/internal/safetext"
)

// Every rule about what reaches a terminal is in this file.

type colour string

const (
	bold   colour = "1"
	red    colour = "1;31"
	green  colour = "1;32"
	yellow colour = "1;33"
)

// console is the way to the user: results on stdout, progress on stderr.
type console struct {
	stdout, stderr *stream
	sink           *logsink.Sink // behind stderr
}

type stream struct {
	io.Writer
	width    int // of the terminal; zero if it is none
	coloured bool
	live     bool  // a progress line is showing
	failure  error // of the first write that failed
}

func (s *stream) Write(text []byte) (int, error) {
	written, err := s.Writer.Write(text)
	s.failure = cmp.Or(s.failure, err)
	return written, err
}

// styled is text that is ready for a terminal: ours, and not from DNS, Consul or the user.
type styled string

func newConsole(stdout, stderr *os.File, getenv func(string) string) console {
	open := func(file *os.File) *stream {
		s := &stream{Writer: file}
		if fd := int(file.Fd()); getenv("TERM") != "dumb" && term.IsTerminal(fd) {
			s.width, _, _ = term.GetSize(fd)
			if s.width <= 0 {
				s.width = 80
			}
			s.coloured = getenv("NO_COLOR") == ""
		}
		return s
	}
	// Without a listener, a write to a closed pipe would kill. Ignoring it would pass to a child.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	c := console{stdout: open(stdout), stderr: open(stderr), sink: logsink.New(stderr)}
	c.stderr.Writer = c.sink
	return c
}

func (s *stream) paint(c colour, label string) styled {
	if !s.coloured {
		return styled(escape(label))
	}
	return styled("\x1b[" + string(c) + "m" + escape(label) + "\x1b[0m")
}

// line prints a label, which may be empty, and text from anywhere.
func (s *stream) line(label styled, text string) {
	s.clearLive()
	if label != "" && text != "" {
		label += " "
	}
	s.write(string(label) + escape(text) + "\n")
}

func (s *stream) linef(format string, args ...any) { s.line("", fmt.Sprintf(format, args...)) }

// paragraph is line for a text that may be long. A terminal gets it wrapped, with indent before each further line.
func (s *stream) paragraph(c colour, label, indent, text string) {
	if s.width == 0 {
		s.line(s.paint(c, label), text)
		return
	}
	s.clearLive()
	s.write(string(s.paint(c, label)))
	column := utf8.RuneCountInString(label)
	for word := range strings.FieldsSeq(escape(text)) {
		space, length := " ", utf8.RuneCountInString(word)
		if column+1+length >= s.width && column > len(indent) {
			space, column = "\n"+indent, len(indent)-1
		}
		s.write(space + word)
		column += 1 + length
	}
	s.write("\n")
}

// showLive replaces the progress line of a terminal.
func (s *stream) showLive(text string) {
	shown := []rune(escape(text))
	s.write("\r\x1b[K" + string(shown[:min(len(shown), s.width-1)]))
	s.live = true
}

func (s *stream) clearLive() {
	if s.live {
		s.write("\r\x1b[K")
		s.live = false
	}
}

func (s *stream) json(value any) {
	encoder := json.NewEncoder(safetext.Writer{To: s})
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // as for write
}

// write leaves a failure to [invocation.afterOutput].
func (s *stream) write(text string) { _, _ = io.WriteString(s, text) }

// escape keeps foreign text from moving the cursor, starting a line or reordering one.
// All text passes through it, so this is also where the library's names for options become flags.
func escape(text string) string {
	var safe strings.Builder
	for _, r := range flagnames.In(text) {
		if unicode.IsGraphic(r) {
			safe.WriteRune(r)
		} else {
			safe.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		}
	}
	return safe.String()
}
