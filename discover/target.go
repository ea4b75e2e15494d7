// Package discover turns the targets that people type into IP addresses.
//
// [Parse] reads targets from arguments, variables or configuration, and
// [Resolver.Resolve] finds the addresses that one of them stands for right now.
// A target is one of:
//
//	192.0.2.1  [2001:db8::1]:8301    an address, with or without a port
//	consul.example.test              A and AAAA records, through CNAMEs
//	_gossip._tcp.example.test        SRV records (also dnssrv+NAME)
//	{{ GetPrivateIP }}:8301          a go-sockaddr template
//	file=PATH  exec=PROGRAM ARG...   a list in a file or a program's output
//	provider=aws tag_key=...         Consul's cloud auto-join
//
// Nothing is cached, and no default port is applied.
package discover

import (
	"net/netip"
	"strconv"
	"strings"
	"unique"
)

// Kind says how a target is resolved.
type Kind int

// The kinds of target.
const (
	KindAddress  Kind = iota // an IP address
	KindName                 // a host name
	KindSRV                  // a name with SRV records
	KindTemplate             // a go-sockaddr template
	KindFile                 // file=PATH
	KindExec                 // exec=PROGRAM ARG...
	KindProvider             // provider=NAME KEY=VALUE...
	KindInvalid              // an element that [ParseEach] could not read
)

// Target is one parsed target. Targets can be compared, and used as map keys.
// No fmt verb shows a credential that a Target holds.
type Target struct {
	kind Kind
	text string     // what String returns
	ip   netip.Addr // of a KindAddress
	port uint16     // 0 where none was given

	// source is the name, template, path, command or provider expression. A
	// handle compares by content, yet fmt prints it as a pointer, even inside
	// another struct's unexported field, where no method could step in.
	source unique.Handle[string]

	fault    unique.Handle[ParseError] // of a KindInvalid
	optional bool
	author   int // see WrittenBy
}

// String returns the target in its canonical form, which is safe to print: a
// program's arguments are left out, as is every provider key that is not known
// to be harmless. Where nothing was left out, it parses back to the same target.
func (t Target) String() string { return t.text }

// Kind returns the target's kind.
func (t Target) Kind() Kind { return t.kind }

// Optional reports whether the target came from [ParseEach]. If it can never
// work, that is worth a warning, and an error only if no other target can.
func (t Target) Optional() bool { return t.optional }

// WrittenBy returns the target as one from a file of the Unix user uid, or with
// -1, from a file that others may write. A program that it names then runs as that
// user, or not at all. So does a provider that has a key which is not known to be harmless.
// Root reads a list that it names as that user too.
func (t Target) WrittenBy(uid int) Target {
	namesProgram := t.kind == KindExec
	if t.kind == KindProvider {
		_, namesProgram = unsafeKey(providerValues(t))
	}
	if namesProgram || t.kind == KindFile {
		t.author = uid
	}
	return t
}

// Warning says how the target may differ from what was meant, or returns "".
func (t Target) Warning() string {
	if t.kind != KindAddress {
		return ""
	}
	meant, ok := misplacedPort(t.text)
	if !ok {
		return ""
	}
	return t.text + " is read as an address without a port; if its end is a port, write " + meant.String()
}

// identity is equal for two spellings of one target.
func (t Target) identity() Target {
	if t.kind == KindAddress {
		t.text = ""
	}
	return t
}

// label names an address or a name where it is one part of a larger target.
func (t Target) label() string {
	if t.kind == KindAddress {
		return t.text
	}
	return strings.TrimSuffix(t.source.Value(), ".")
}

// serviceHost is the target that an SRV record points to.
func serviceHost(host string, port uint16) Target {
	// Against the standard, some zones put an address there.
	if ip, err := netip.ParseAddr(strings.TrimSuffix(host, ".")); err == nil {
		return Target{kind: KindAddress, text: ip.String(), ip: ip, port: port}
	}
	host = strings.ToLower(host)
	return Target{kind: KindName, text: host, port: port, source: unique.Make(host)}
}

func withPort(host string, port uint16) string {
	if port == 0 {
		return host
	}
	return host + ":" + strconv.Itoa(int(port))
}
