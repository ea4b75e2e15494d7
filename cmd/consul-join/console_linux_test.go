package main

import (
	"fmt"
	"os"
	"testing"

	"golang.org/x/sys/unix"
)

func openTerminal(t *testing.T) *os.File {
	t.Helper()
	control, err := os.OpenFile("/dev/ptmx", os.O_RDWR, 0)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { control.Close() })
	number, err := unix.IoctlGetInt(int(control.Fd()), unix.TIOCGPTN)
	if err != nil || unix.IoctlSetPointerInt(int(control.Fd()), unix.TIOCSPTLCK, 0) != nil {
		t.Fatal("can't unlock the terminal: ", err)
	}
	terminal, err := os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { terminal.Close() })
	return terminal
}

func TestColourOnlyOnATerminal(t *testing.T) {
	file, err := os.Open(os.DevNull)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	for _, c := range []struct {
		env  map[string]string
		want styled
	}{
		{nil, "\x1b[1;31mno\x1b[0m"},
		{map[string]string{"NO_COLOR": "1"}, "no"},
		{map[string]string{"TERM": "dumb"}, "no"},
	} {
		both := newConsole(openTerminal(t), file, func(name string) string { return c.env[name] })
		if terminal, other := both.stdout.paint(red, "no"), both.stderr.paint(red, "no"); terminal != c.want || other != "no" {
			t.Errorf("with %v: got %q on a terminal and %q elsewhere", c.env, terminal, other)
		}
	}
}
