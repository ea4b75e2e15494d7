package agent

import (
	"encoding/binary"
	"net/netip"

	"golang.org/x/sys/unix"
)

// listenerAt asks the kernel which TCP socket would take a connection to addr,
// as ss does. /proc/net/tcp has that too, but takes milliseconds even on an idle host.
func listenerAt(addr netip.AddrPort) socket {
	// The sizes and offsets of inet_diag_req_v2 and inet_diag_msg, after the header.
	const (
		header                                = unix.SizeofNlMsghdr
		requestSize, portAt, addrAt, cookieAt = 56, 8, 12, 48
		replySize, uidAt, inodeAt             = 72, 64, 68
	)
	fd, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, unix.NETLINK_SOCK_DIAG)
	if err != nil {
		return socket{}
	}
	defer func() { _ = unix.Close(fd) }()

	message := make([]byte, header+requestSize)
	binary.NativeEndian.PutUint32(message, header+requestSize)
	binary.NativeEndian.PutUint16(message[4:], unix.SOCK_DIAG_BY_FAMILY)
	binary.NativeEndian.PutUint16(message[6:], unix.NLM_F_REQUEST)
	request := message[header:]
	request[0], request[1] = unix.AF_INET, unix.IPPROTO_TCP
	if addr.Addr().Is6() {
		request[0] = unix.AF_INET6
	}
	binary.BigEndian.PutUint16(request[portAt:], addr.Port())
	copy(request[addrAt:], addr.Addr().AsSlice())
	binary.NativeEndian.PutUint64(request[cookieAt:], ^uint64(0)) // any socket
	if _, err := unix.Write(fd, message); err != nil {
		return socket{}
	}

	reply := make([]byte, 1024)
	n, _, err := unix.Recvfrom(fd, reply, unix.MSG_DONTWAIT) // the write has made the answer
	if err != nil || n < header+replySize || binary.NativeEndian.Uint16(reply[4:]) != unix.SOCK_DIAG_BY_FAMILY {
		return socket{}
	}
	return socket{
		owned: true, uid: int(binary.NativeEndian.Uint32(reply[header+uidAt:])),
		inode: uint64(binary.NativeEndian.Uint32(reply[header+inodeAt:])),
	}
}
