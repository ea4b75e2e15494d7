// Package safetext escapes what encoding/json and log/slog leave raw, though a
// terminal would act on it: DEL, the C1 controls, and marks that reorder a line.
package safetext

import (
	"fmt"
	"io"
	"unicode"
	"unicode/utf16"

	"github.com/consul-join/consul-join/cmd/consul-join/internal/flagnames"
)

// Writer passes on JSON or log lines, each written whole. It uses JSON's
// escapes, so a decoder still gets the original text. It also
// turns the library's names for options into flags.
type Writer struct{ To io.Writer }

func (w Writer) Write(text []byte) (int, error) {
	safe := make([]byte, 0, len(text))
	for _, r := range flagnames.In(string(text)) {
		if r == '\n' || unicode.IsGraphic(r) {
			safe = append(safe, string(r)...)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			safe = fmt.Appendf(safe, `\u%04x`, unit)
		}
	}
	if _, err := w.To.Write(safe); err != nil {
		return 0, err
	}
	return len(text), nil
}
