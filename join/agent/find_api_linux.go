package agent

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"time"

	"github.com/prometheus/procfs"
)

// acceptsConnections is the flag of a listening socket in /proc/net/unix.
const acceptsConnections = 1 << 16

// findAPI gives the address of a running agent's API from the process's own sockets, or "". rpcPort is not tried.
func (p process) findAPI(ctx context.Context, rpcPort uint16) string {
	ports, socketPath := p.openPorts()
	var secure string
	for _, addr := range ports {
		if addr.Port() == rpcPort {
			continue
		}
		switch schemeAt(ctx, addr) {
		case "http":
			return listener{addr: addr}.url()
		case "https":
			secure = cmp.Or(secure, listener{addr: addr, tls: true}.url())
		}
	}
	if socketPath != "" && secure == "" {
		return listener{socket: socketPath}.url()
	}
	return secure
}

// openPorts lists where the process listens. It leaves out gossip and DNS, whose ports are open for UDP too.
func (p process) openPorts() (ports []netip.AddrPort, socketPath string) {
	proc, err := open(p.pid)
	if err != nil {
		return nil, ""
	}
	files, _ := proc.FileDescriptorTargets() // closed to other users
	holds := func(inode uint64) bool { return slices.Contains(files, fmt.Sprintf("socket:[%d]", inode)) }
	sockets := slices.DeleteFunc(listening(), func(s openPort) bool { return !holds(s.inode) })
	for _, socket := range sockets {
		isOpenForUDP := slices.ContainsFunc(sockets, func(s openPort) bool {
			return s.udp && s.addr.Port() == socket.addr.Port()
		})
		if !isOpenForUDP {
			ports = append(ports, netip.AddrPortFrom(dialable(socket.addr.Addr()), socket.addr.Port()))
		}
	}
	slices.SortFunc(ports, netip.AddrPort.Compare)

	fs, _ := procFS() // open has used it
	if unix, err := fs.NetUNIX(); err == nil {
		// Consul 1.16 has a named socket that is not its API, from before it opens any port.
		listens := func(socket *procfs.NetUNIXLine) bool {
			return socket.Flags&acceptsConnections != 0 && holds(socket.Inode)
		}
		if i := slices.IndexFunc(unix.Rows, listens); i >= 0 {
			socketPath = unix.Rows[i].Path
		}
	}
	return ports, socketPath
}

// schemeAt tells HTTP and HTTPS from gRPC. An HTTPS port answers a plain request with 400.
func schemeAt(ctx context.Context, addr netip.AddrPort) string {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", addr.String())
	if err != nil {
		return ""
	}
	defer func() { _ = conn.Close() }()
	deadline, _ := ctx.Deadline()
	_ = conn.SetDeadline(deadline)
	_, _ = fmt.Fprint(conn, "GET /v1/ HTTP/1.0\r\nHost: localhost\r\n\r\n")
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	if err != nil {
		return ""
	}
	_ = response.Body.Close()
	if response.StatusCode == http.StatusBadRequest {
		return "https"
	}
	return "http"
}
