package consulapi

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/mailru/easyjson/jlexer"

	"github.com/consul-join/consul-join/join/internal/cluster"
)

const (
	maxMembers = 200_000
	// maxMemberBytes is far more than gossip lets one member have.
	maxMemberBytes = 16 << 10
)

var errTooManyMembers = fmt.Errorf("its list is past the limit of %d members", maxMembers)

// decodeMembers reads the list through a small window, and without reflection:
// in a large pool, this is most of a run. expected only saves copying.
func decodeMembers(body io.Reader, expected int) ([]cluster.Member, error) {
	window := bufio.NewReaderSize(body, 8*maxMemberBytes)
	var members []cluster.Member
	var decoder memberDecoder
	for before := byte('['); ; before = ',' {
		text, readErr := window.Peek(maxMemberBytes)
		if readErr != nil && !errors.Is(readErr, io.EOF) {
			return nil, readErr
		}
		length, more, err := decoder.next(text, before)
		switch {
		case err != nil:
			return nil, err
		case !more:
			_, err = io.Copy(io.Discard, window) // so that the connection can be used again
			return members, err
		case len(members) == maxMembers:
			return nil, errTooManyMembers
		case members == nil:
			members = make([]cluster.Member, 0, min(max(expected, 0), maxMembers))
		}
		members = append(members, decoder.member)
		_, _ = window.Discard(length)
	}
}

// memberDecoder keeps the last member, whose datacenter and build the next is likely to share.
type memberDecoder struct {
	jlexer.Lexer
	member cluster.Member
	// tail is how the last member went on after the last field that is read: its
	// protocol versions, which are a third of the work and the same for nearly all.
	tail []byte
}

// next reads the mark before a member, and the member. It gives their length,
// or finds the end of the list.
func (d *memberDecoder) next(text []byte, before byte) (length int, more bool, err error) {
	const space = " \t\r\n"
	rest := bytes.TrimLeft(text, space)
	switch {
	case before == '[' && bytes.HasPrefix(rest, []byte("null")): // the WAN list of a client
		return 0, false, nil
	case before == ',' && bytes.HasPrefix(rest, []byte("]")):
		return 0, false, nil
	case len(rest) == 0 || rest[0] != before:
		return 0, false, errors.New("not a list")
	}
	if rest = bytes.TrimLeft(rest[1:], space); before == '[' && bytes.HasPrefix(rest, []byte("]")) {
		return 0, false, nil
	}
	d.Lexer = jlexer.Lexer{Data: rest}
	length = d.readMember()
	if d.Ok() && d.member.Name == "" {
		return 0, false, errors.New("a member has no name")
	}
	return len(text) - len(rest) + length, true, d.Error()
}

func (d *memberDecoder) readMember() (length int) {
	var reply memberReply // its strings point into the window
	var read int          // the end of the last field that is read
	for d.Delim('{'); !d.IsDelim('}'); d.WantComma() {
		switch d.field() {
		case "Name":
			reply.Name = d.UnsafeString()
		case "Addr":
			reply.Addr = d.UnsafeString()
		case "Port":
			reply.Port = d.Uint16()
		case "Status":
			reply.Status = cluster.Status(d.Int())
		case "Tags":
			d.readTags(&reply.Tags)
		default:
			d.SkipRecursive()
			continue
		}
		if read = d.GetPos(); len(d.tail) > 0 && bytes.HasPrefix(d.Data[read:], d.tail) {
			d.keep(&reply)
			return read + len(d.tail)
		}
	}
	if d.Delim('}'); d.Ok() {
		d.tail = append(d.tail[:0], d.Data[read:d.GetPos()]...)
	}
	d.keep(&reply)
	return d.GetPos()
}

// keep copies a reply out of the window.
func (d *memberDecoder) keep(reply *memberReply) {
	m, last := reply.member(), &d.member
	m.Name, m.ID = strings.Clone(m.Name), strings.Clone(m.ID)
	m.Datacenter, m.Build = shared(m.Datacenter, last.Datacenter), shared(m.Build, last.Build)
	d.member = m
}

func (d *memberDecoder) readTags(tags *cluster.Tags) {
	for d.Delim('{'); !d.IsDelim('}'); d.WantComma() {
		if tag := tagField(tags, d.field()); tag != nil {
			*tag = d.UnsafeString()
		} else {
			d.SkipRecursive()
		}
	}
	d.Delim('}')
}

// field reads a field's name. It gives none for a field that is null.
func (d *memberDecoder) field() string {
	name := d.UnsafeFieldName(true) // no name that matters has an escape
	if d.WantColon(); d.IsNull() {
		return ""
	}
	return name
}

// tagField does what the JSON names in [cluster.Tags] do, and a test holds it to them.
func tagField(tags *cluster.Tags, name string) *string {
	switch name {
	case "role":
		return &tags.Role
	case "dc":
		return &tags.Datacenter
	case "id":
		return &tags.ID
	case "expect":
		return &tags.Expect
	case "bootstrap":
		return &tags.Bootstrap
	case "port":
		return &tags.RPCPort
	case "wan_join_port":
		return &tags.WANPort
	case "build":
		return &tags.Build
	case "use_tls":
		return &tags.UseTLS
	case "read_replica":
		return &tags.ReadReplica
	case "nonvoter":
		return &tags.NonVoter
	case "segment":
		return &tags.Segment
	case "ap":
		return &tags.Partition
	}
	return nil
}

func shared(text, last string) string {
	if text == last {
		return last
	}
	return strings.Clone(text)
}
