package unpack

import (
	"errors"
	"io"
	"strings"
	"testing"
)

// Its fields hold a nil, a bool, each kind of number, a binary, a string and a list.
const value = "\x87\xa1a\xc0\xa1b\xc3\xa1c\x94\xff\xcd\x01\x00\xca\x00\x00\x00\x00\xcb\x00\x00\x00\x00\x00\x00\x00\x00" +
	"\xa1d\xc4\x01x\xa1e\xde\x00\x00\xa4Name\xda\x00\x02s1\xa4List\xdc\x00\x01\x07"

func TestDecodeGivesTheValueAndWhatFollows(t *testing.T) {
	var got struct {
		Name string
		List []int
	}
	rest, err := new(Decoder).Decode([]byte(value+"next"), &got)
	if err != nil || string(rest) != "next" || got.Name != "s1" || len(got.List) != 1 || got.List[0] != 7 {
		t.Errorf("got %v, then %q, and error %v", got, rest, err)
	}
}

func TestAPartOfAValueAsksForMore(t *testing.T) {
	parts := []string{"\xdb\xff\xff\xff\xff", "\xdd\xff\xff\xff\xff", "\xdf\x80\x00\x00\x00"}
	for end := range len(value) {
		parts = append(parts, value[:end])
	}
	for _, part := range parts {
		if _, err := Skip([]byte(part)); !errors.Is(err, io.ErrUnexpectedEOF) {
			t.Errorf("%q: got %v", part, err)
		}
	}
}

func TestWhatConsulDoesNotSendIsRefused(t *testing.T) {
	for name, encoded := range map[string]string{
		"a time of 4 GiB":    "\xc9\xff\xff\xff\xff\xff",
		"an empty extension": "\x91\xc7\x00\x01\xc0",
		"an unused code":     "\xc1",
		"deep nesting":       strings.Repeat("\x91", maxDepth) + "\xc0",
	} {
		if _, err := new(Decoder).Decode([]byte(encoded), new(any)); !errors.Is(err, errUnlikeConsul) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestADecoderOutlivesAFailure(t *testing.T) {
	var decoder Decoder
	var number int
	if _, err := decoder.Decode([]byte("\xa1x"), &number); err == nil {
		t.Error("a string was decoded as a number")
	}
	if _, err := decoder.Decode([]byte{7}, &number); err != nil || number != 7 {
		t.Errorf("got %d and error %v", number, err)
	}
}
