// Package consulconfig reads what consul-join needs from Consul's own
// configuration files, merged as Consul merges them.
package consulconfig

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/netip"
	"slices"
	"strconv"
	"strings"
)

// Path is one --config-file or --config-dir. As in Consul, either flag may
// name either kind; Dir says which flag it was. [CommandLine] also makes ones
// that stand for the agent's flags.
type Path struct {
	Name string
	Dir  bool

	given   *given // in place of a file
	local   *given // the local.json that the image's entrypoint will write in this directory
	anyName bool   // -config-format makes every file count
	workDir string // the agent's, where it is known
	found   bool   // nobody named it, so what can't be read is passed over
	beats   bool   // named beside what was found, so its lists replace those
}

// Value is a setting and the file that gave it. File is empty when it is not set.
//
// Printing or marshalling a Value shows its file alone, since it may be a secret.
type Value[T any] struct {
	Value T
	File  string
}

// Format implements [fmt.Formatter], so that no verb prints the setting.
func (v Value[T]) Format(w fmt.State, _ rune) { _, _ = io.WriteString(w, v.origin()) }

// MarshalText keeps the setting out of JSON and structured logs.
func (v Value[T]) MarshalText() ([]byte, error) { return []byte(v.origin()), nil }

func (v Value[T]) origin() string {
	if v.File == "" {
		return "(not set)"
	}
	return "(set in " + printable(v.File) + ")"
}

// Config is what the files say about the agent.
type Config struct {
	// The elements of retry_join, start_join and their _wan twins, unparsed.
	// They may hold credentials.
	RetryJoinLAN, RetryJoinWAN []Value[string]

	// HTTPAddr is "http://ip:port", "https://ip:port" or "unix:///path".
	HTTPAddr Value[string]

	// CertFile and KeyFile are set only if the HTTPS API verifies its clients.
	CAFile, CAPath, CertFile, KeyFile Value[string]

	// TLSServerName is a name in the agent's certificate. It is set only if
	// that certificate does not cover the address of the HTTPS API.
	TLSServerName    Value[string]
	certifiedAddress Value[string]

	RecoveryToken, Encrypt, DataDir Value[string]

	// A port that is disabled is not set.
	SerfLANPort, SerfWANPort Value[uint16]

	// AgentToken is what the agent shows to the servers: its agent token, or else its default one.
	AgentToken Value[string]

	RPC RPC

	StoredTokens StoredTokens

	// Listeners and Sockets are all the places where the API is served.
	Listeners []netip.AddrPort
	Sockets   []string

	// JoinFile names a [JoinFile] that was passed over, and Written has its addresses.
	JoinFile string
	Written  []netip.AddrPort

	// Unread says why files that were found, and not named, are missing from the rest.
	Unread []error
	// Authors has, by a Value's File, the user who decides what it holds. Flags have no entry.
	Authors map[string]int

	RejoinAfterLeave bool
	// ElectsItself is bootstrap, or bootstrap_expect = 1.
	ElectsItself bool

	AutoEncrypt, AutoConfig bool
	// InPartition is set for an agent in an admin partition other than the default.
	InPartition bool
	// NoKeyringFile is disable_keyring_file, and SendsUnencrypted is encrypt_verify_outgoing = false.
	NoKeyringFile, SendsUnencrypted bool
}

// RPC is how the agent secures its connections to the servers' RPC port.
type RPC struct {
	// These are set whatever the switches say, since a server may ask for a certificate.
	CAFile, CAPath, CertFile, KeyFile Value[string]

	// As in Consul, VerifyServerHostname turns VerifyOutgoing on.
	VerifyOutgoing, VerifyIncoming, VerifyServerHostname bool

	// Domain ends a server's name, server.DATACENTER.DOMAIN. It has no final
	// dot, and is "consul" unless the files say otherwise.
	Domain string
}

// ServerNameAt gives the name to verify the agent by when it is dialled as host, unless host will do.
func (c Config) ServerNameAt(host string) Value[string] {
	if c.TLSServerName.File != "" || c.certifiedAddress.Value == host {
		return c.TLSServerName
	}
	return c.certifiedAddress
}

// Load reads paths in order. An error is one line that names the file and the
// fix, and never quotes the file's text.
func Load(ctx context.Context, paths []Path) (Config, error) {
	merged, err := readAll(ctx, paths)
	if err != nil {
		return Config{}, err
	}
	return merged.config(ctx)
}

func readAll(ctx context.Context, paths []Path) (settings, error) {
	merged, named := newSettings(), newSettings()
	for _, path := range paths {
		layer := merged
		if path.beats {
			layer = named
		}
		merged.workDir = cmp.Or(path.workDir, merged.workDir)
		files, err := list(path, path.counts)
		problems := []error{err}
		for _, f := range files {
			s, err := f.load(ctx)
			if problems = append(problems, err); err != nil && !path.found {
				break
			}
			layer.merge(s)
		}
		problems = slices.DeleteFunc(problems, func(err error) bool { return err == nil })
		if len(problems) > 0 && !path.found {
			return settings{}, problems[0]
		}
		merged.unread = append(merged.unread, problems...)
	}
	for k := range named.lists {
		delete(merged.lists, k)
	}
	merged.merge(named)
	return merged, nil
}

func (s settings) config(ctx context.Context) (Config, error) {
	s.addAutoConfigToken(ctx)
	stored := s.addStoredTokens(ctx)
	verifyOutgoing, err := strconv.ParseBool(s.text(keyEncryptOutgoing).Value)
	c := Config{
		Unread: s.unread, Authors: s.authors, RejoinAfterLeave: s.isOn(keyRejoinAfterLeave),
		ElectsItself: s.isOn(keyBootstrap) || s.text(keyBootstrapExpect).Value == "1",
		StoredTokens: stored, JoinFile: s.scalars[keyJoinFile].file,
		AutoEncrypt: s.isOn(keyAutoEncrypt), AutoConfig: s.isOn(keyAutoConfig),
		InPartition:   cmp.Or(s.text(keyPartition).Value, "default") != "default",
		NoKeyringFile: s.isOn(keyNoKeyringFile), SendsUnencrypted: err == nil && !verifyOutgoing,

		RetryJoinLAN:  s.lists[keyRetryJoin],
		RetryJoinWAN:  s.lists[keyRetryJoinWAN],
		CAFile:        s.tlsFile(keyHTTPSCAFile, keyCAFile),
		CAPath:        s.tlsFile(keyHTTPSCAPath, keyCAPath),
		RecoveryToken: s.text(keyRecoveryToken),
		AgentToken:    cmp.Or(s.text(keyAgentToken), s.text(keyDefaultToken)),
		RPC:           s.rpc(),
		Encrypt:       s.text(keyEncrypt),
		DataDir:       s.dataDir(),
		SerfLANPort:   s.port(keySerfLANPort),
		SerfWANPort:   s.port(keySerfWANPort),
	}
	if s.verifiesClients(keyHTTPSVerify, keyOldHTTPSVerify) {
		c.CertFile = s.tlsFile(keyHTTPSCertFile, keyCertFile)
		c.KeyFile = s.tlsFile(keyHTTPSKeyFile, keyKeyFile)
	}

	for _, element := range s.lists[keyJoinFile] {
		if addr, err := netip.ParseAddrPort(element.Value); err == nil {
			c.Written = append(c.Written, addr)
		}
	}

	listeners, err := s.listeners(ctx)
	if err != nil {
		return c, &AddressError{err}
	}
	for _, l := range listeners {
		if path, is := strings.CutPrefix(l.socket, unixPrefix); is {
			c.Sockets = append(c.Sockets, path)
		} else {
			c.Listeners = append(c.Listeners, l.bound)
		}
	}
	if name, isAddress := s.serverName(ctx, listeners); isAddress {
		c.certifiedAddress = name
	} else {
		c.TLSServerName = name
	}
	if best := listeners[0]; best.file != "" {
		c.HTTPAddr = Value[string]{best.url(), best.file}
	}
	return c, nil
}

// AddressError says that the files give no usable address for the API. The
// Config that comes with it is good for a caller that knows the address.
type AddressError struct{ error }

func (e *AddressError) Unwrap() error { return e.error }
