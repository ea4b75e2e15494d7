package finding

import (
	"crypto/tls"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/consul-join/consul-join/testutil/consultest"
)

func TestOnlyRootTheCallerAndConsulsUserAreBelieved(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	theirs := h.newAgent(stranger, config{}).start()
	h.run(root, "explain", "--require=server").WantCode(69).
		WantOutput("process "+theirs.pid+": it belongs to the user stranger").WantNoOutput(theirs.home(), theirs.URL())
	h.run(root, "explain", "--require=server", "--http-addr", theirs.URL()).WantOutput(theirs.Name()).
		WantNoOutput(theirs.ConfigDir())
	h.run(stranger, "explain", "--require=server").WantOutput("the running agent, process " + theirs.pid)

	// Nor is root's agent in a container, whose paths are not this host's.
	contained := h.newAgent(root, config{})
	contained.launch([]string{"unshare", "--net", "sh", "-c"},
		"ip link set lo up; exec /run/consul agent -config-dir config")
	h.run(root, "explain", "--require=server").WantCode(69).WantOutput("as in a container").WantNoOutput(contained.home())
}

// sink is an HTTPS server of root's that counts its requests, and those with a token or a client certificate.
type sink struct {
	*httptest.Server
	requests, secrets atomic.Int32
}

func newSink(t *testing.T, ip string) *sink {
	s := &sink{}
	s.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if s.requests.Add(1); r.Header.Get("X-Consul-Token") != "" || len(r.TLS.PeerCertificates) > 0 {
			s.secrets.Add(1)
		}
		http.NotFound(w, r)
	}))
	listener, err := net.Listen("tcp", ip+":0")
	must(t, err)
	must(t, s.Listener.Close())
	s.Listener, s.TLS = listener, &tls.Config{ClientAuth: tls.RequestClientCert}
	s.StartTLS()
	t.Cleanup(s.Close)
	return s
}

func TestFoundSecretsGoToNoOtherAddress(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	client := h.newAgent(consul, config{CA: consultest.NewCA(), HTTPS: true, ACL: true})
	other := newSink(t, client.IP().String())
	ask := func(args ...string) {
		command := h.command(root, append([]string{"check", "--require=server", "--http-addr", other.URL}, args...)...)
		command.Env = []string{"CONSUL_HTTP_SSL_VERIFY=false"}
		command.Run(t)
	}
	h.sh(root, `ln -s "$1" /etc/consul.d`, client.ConfigDir())
	ask()
	client.start()
	ask()
	if other.requests.Load() < 2 || other.secrets.Load() > 0 {
		t.Fatalf("%d of %d requests had a secret", other.secrets.Load(), other.requests.Load())
	}
	if ask("--config-dir", "/etc/consul.d"); other.secrets.Load() == 0 {
		t.Fatal("not even named files gave a secret, so the above shows nothing")
	}
}

// The stranger's agent accepts the same recovery token, so its answer shows whether that was sent.
func TestAStrangerOnTheAgentsPortGetsNoToken(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	stopped := h.newAgent(consul, config{ACL: true})
	h.sh(root, `ln -s "$1" /etc/consul.d`, stopped.ConfigDir())
	waiting := h.command(root, "wait", "--verbose").Start(t)
	waiting.WaitOutput("connection refused")

	theirs := h.newAgent(stranger, config{ACL: true})
	theirs.start("-client="+stopped.IP().String(), fmt.Sprint("-http-port=", stopped.HTTPAddr().Port()))
	waiting.WaitOutput("belongs to the user stranger")
	args := []string{"explain", "--require=server", "--http-addr", stopped.URL()}
	h.run(root, args...).WantCode(77).WantOutput("belongs to the user stranger")
	h.run(root, append(args, "--token", consultest.RecoveryToken)...).WantOutput(theirs.Name())

	theirs.kill()
	stopped.start()
	waiting.Wait().WantCode(0)
}

func TestFoundFilesWithoutASecretShutOutNoAgent(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	theirs := h.newAgent(stranger, config{})
	h.sh(root, `ln -s "$1" /etc/consul.d`, theirs.ConfigDir())
	waiting := h.command(root, "wait", "--verbose", "--timeout=30s").Start(t)
	waiting.WaitOutput("connection refused")
	theirs.start()
	waiting.Wait().WantCode(0)
}

func TestRootDoesNotRunTheBinaryBehindAWrapper(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	h.write("/run/theirs/consul", "#!/bin/sh\necho $1 $(id -u) >>/run/ran\n")
	h.write("/run/a.hcl", `bind_addr = "127.0.0.77", ports { http = -1, dns = -1 }`)
	h.sh(root, "chmod +x /run/theirs/consul; chown -R 900 /run/theirs; install -m 666 /dev/null /run/ran")
	agent := []string{"/run/theirs/consul", "agent", "-config-file=/run/a.hcl"}
	h.run(root, slices.Concat([]string{"preflight", "--", "setpriv", "--reuid=900"}, agent)...).WantCode(0)
	h.run(consul, slices.Concat([]string{"preflight", "--", "env"}, agent)...).WantCode(0)
	if got, want := h.sh(root, "cat /run/ran"), "agent 900\nvalidate 900\nagent 900"; got != want {
		t.Errorf("it ran as %q, want %q", got, want)
	}
}

func TestRootWritesNoFurtherThanALinksOwnerCould(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	h.sh(root, "install -d -o 900 /run/theirs")
	h.sh(consul, "cd /run/theirs; ln -s /etc/nologin out.hcl; ln -s out.hcl twice.hcl; ln -s real.hcl in.hcl")
	for _, name := range []string{"out.hcl", "twice.hcl"} {
		h.run(root, "preflight", "--write", "/run/theirs/"+name, "127.0.0.9").WantCode(0).
			WantOutput("a link that the user consul made")
	}
	h.run(root, "preflight", "--write", "/run/theirs/in.hcl", "127.0.0.9").WantCode(0)
	h.sh(root, "test ! -e /etc/nologin; grep 127.0.0.9 /run/theirs/real.hcl")
}

func TestAProgramHasNoMoreRightsThanItsFilesOwner(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	h.write("/run/who", `echo $(id -u) $(id -G) $SECRET >>/run/ran; echo 127.0.0.9`)
	const file, target = "/etc/consul.d/join.hcl", "exec=sh /run/who"
	ranAs := func(who user, args ...string) string {
		t.Helper()
		h.sh(root, "rm -f /run/ran; install -m 666 /dev/null /run/ran")
		command := h.command(who, args...)
		command.Env = []string{"SECRET=callers"}
		command.Run(t)
		return strings.Join(slices.Compact(strings.Split(h.sh(root, "cat /run/ran"), "\n")), ", ")
	}
	for _, c := range []struct {
		layout string
		caller user
		want   string
	}{
		{"", root, "0 0 callers"},
		{"", stranger, "901 901 callers"},
		{"chown 901 $1", root, "901 901"},
		{"chown 901 $1", stranger, "901 901 callers"},
		{"chown 901 $1", consul, ""},
		{"chown 4242 $1", root, "4242 65534"},
		{"chmod 666 $1", root, ""},
		{"chown :901 $1; chmod 664 $1", root, ""},
		{"mv $1 /run/real.hcl; ln -s /run/real.hcl $1; chown -h 901 $1", root, "901 901"},
	} {
		h.sh(root, "rm -f $1", file)
		h.write(file, `addresses { http = "unix:///run/none.sock" }, retry_join = ["`+target+`"]`)
		h.sh(root, c.layout, file)
		for _, args := range [][]string{{"doctor"}, {"preflight"}, {"resolve", "--config-dir", "/etc/consul.d"}} {
			if got := ranAs(c.caller, args...); got != c.want {
				t.Errorf("after %q, %v by %s ran it as %q, want %q", c.layout, args, c.caller, got, c.want)
			}
		}
	}

	// Consul 1.7 takes it for a host's name, which no DNS server here can resolve.
	h.sh(root, "rm -r /etc/consul.d /run/who")
	h.newAgent(consul, config{}).start("-retry-join", target)
	h.write("/run/who", `id -u >>/run/ran; echo 127.0.0.9`)
	if got := ranAs(root, "resolve"); got != string(consul) {
		t.Errorf("a program on the agent's command line ran as %q", got)
	}
}

func TestRootReadsNoListThatItsNamerCouldNot(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	h.write("/run/list", "127.0.0.99\n")
	h.write("/etc/consul.d/join.hcl", `retry_join = ["file=/run/list"]`)
	h.sh(root, "chown 901 /etc/consul.d/join.hcl")
	h.run(root, "resolve").WantCode(0).WantOutput("127.0.0.99")
	h.sh(root, "chmod 600 /run/list")
	h.run(root, "resolve").WantCode(68).WantOutput("Permission denied").WantNoOutput("127.0.0.99")
}
