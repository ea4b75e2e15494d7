package discover

import (
	"fmt"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// parseList reads the bytes of a file or of a program's output: UTF-8, or UTF-16
// as Windows writes it.
func parseList(data []byte) ([]Target, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(guessEncoding(data)), data)
	if err != nil {
		return nil, fmt.Errorf("can't decode the list: %w", err)
	}
	return parse(fromList, string(text))
}

// guessEncoding is for text without a byte-order mark. A list starts with an
// ASCII character, half of which is a zero byte in UTF-16.
func guessEncoding(data []byte) transform.Transformer {
	switch {
	case len(data) < 2 || (data[0] == 0) == (data[1] == 0):
		return transform.Nop
	case data[0] == 0:
		return unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM).NewDecoder()
	default:
		return unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM).NewDecoder()
	}
}
