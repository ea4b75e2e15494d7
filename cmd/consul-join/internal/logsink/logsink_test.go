package logsink

import (
	"bufio"
	"fmt"
	"io"
	"testing"
)

func TestAReaderThatStopsLosesOnlyWhatDoesNotFit(t *testing.T) {
	const extra = 10
	reader, writer := io.Pipe()
	sink := New(writer)
	for i := range backlog + extra {
		_, _ = fmt.Fprintln(sink, i)
	}

	kept, lines := backlog+extra-sink.lost, bufio.NewScanner(reader)
	if kept != backlog && kept != backlog+1 { // one may be on its way
		t.Fatalf("%d lines were kept", kept)
	}
	want := func(text string) {
		t.Helper()
		if lines.Scan(); lines.Text() != text {
			t.Fatalf("got %q, want %q", lines.Text(), text)
		}
	}
	for i := range kept {
		want(fmt.Sprint(i))
	}
	_, _ = fmt.Fprintln(sink, "back")
	want(fmt.Sprintf("warning: %d lines were dropped, since nothing read them", backlog+extra-kept))
	want("back")
}
