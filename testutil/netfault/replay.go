package netfault

import (
	"io"
	"net"
	"runtime"
	"time"
)

// Replay is a connection that reads from reply and drops what is written. It
// needs no socket, so a fuzz test can make one for each input.
func Replay(reply io.Reader) net.Conn { return recording{reply: reply} }

type recording struct {
	net.Conn
	reply io.Reader
}

func (r recording) Read(p []byte) (int, error)  { return r.reply.Read(p) }
func (r recording) Write(p []byte) (int, error) { return len(p), nil }
func (r recording) SetDeadline(time.Time) error { return nil }
func (r recording) RemoteAddr() net.Addr        { return &net.TCPAddr{} }
func (r recording) Close() error                { return nil }

// AllocatedMiB is all that this process has allocated so far. Its rise is what a reply cost.
func AllocatedMiB() uint64 {
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return stats.TotalAlloc >> 20
}
