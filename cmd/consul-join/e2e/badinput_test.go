package e2e

import (
	"path/filepath"
	"testing"

	"github.com/consul-join/consul-join/testutil/clitest"
	"github.com/consul-join/consul-join/testutil/consultest"
	"github.com/consul-join/consul-join/testutil/dnstest"
)

// Each command line also has a target that would work, so that a run which
// overlooked the fault would be caught joining.
func TestBadInputNamesTheFaultAndDoesNothing(t *testing.T) {
	t.Parallel()
	good, client, dns := newClient(t), newClient(t), dnstest.New(t)
	missing, notAKey := filepath.Join(t.TempDir(), "missing"), writeFile(t, "s3cret, and no key")
	twoTokens := writeFile(t, "s3cret\ns3cret\n")
	ip := consultest.NewAddr(t).Addr().String()

	for name, c := range map[string]struct {
		args  []string
		env   string
		names string
	}{
		"misspelt command":         {args: []string{"ensur"}, names: "ensur"},
		"no command":               {names: good.Target()},
		"unknown flag":             {args: []string{"ensure", "--allow-merg"}, names: "allow-merg"},
		"unknown flag like -h":     {args: []string{"ensure", "-http-adr=x"}, names: "http-adr"},
		"another command's flag":   {args: []string{"ensure", "--listen", "127.0.0.1:0"}, names: "--listen"},
		"bad duration":             {args: []string{"ensure", "--timeout", "soon"}, names: "soon"},
		"negative duration":        {args: []string{"ensure", "--timeout=-5s"}, names: "-5s"},
		"bad --require":            {args: []string{"ensure", "--require", "most"}, names: "most"},
		"bad --port":               {args: []string{"ensure", "--port", "70000"}, names: "70000"},
		"bad --allow-cidr":         {args: []string{"ensure", "--allow-cidr", "127.0.0.0/33"}, names: "127.0.0.0/33"},
		"bad --dns-server":         {args: []string{"ensure", "--dns-server", "127.0.0.1:dns"}, names: "127.0.0.1:dns"},
		"bad --http-addr":          {args: []string{"ensure", "--http-addr", "ftp://" + ip}, names: "ftp"},
		"bad variable":             {args: []string{"ensure"}, env: "CONSUL_JOIN_TIMEOUT=soon", names: "CONSUL_JOIN_TIMEOUT"},
		"bad TLS switch":           {args: []string{"ensure"}, env: "CONSUL_HTTP_SSL_VERIFY=yes please", names: "CONSUL_HTTP_SSL_VERIFY"},
		"octet out of range":       {args: []string{"ensure", "127.0.0.256"}, names: "127.0.0.256"},
		"leading zero":             {args: []string{"ensure", "127.0.09.1"}, names: "127.0.09.1"},
		"comma for a dot":          {args: []string{"ensure", "127.0.9,1"}, names: "127.0.9"},
		"network":                  {args: []string{"ensure", "127.0.9.0/24"}, names: "127.0.9.0/24"},
		"port out of range":        {args: []string{"ensure", ip + ":99999"}, names: "99999"},
		"empty port":               {args: []string{"ensure", ip + ":"}, names: ip + ":"},
		"an API for a target":      {args: []string{"ensure", "http://" + ip + ":8500"}, names: "--http-addr"},
		"broken template":          {args: []string{"ensure", "{{ GetNothing }}"}, names: "GetNothing"},
		"missing token file":       {args: []string{"ensure", "--token-file", missing}, names: missing},
		"directory for token file": {args: []string{"ensure", "--token-file", filepath.Dir(missing)}, names: filepath.Dir(missing)},
		"two tokens in the file":   {args: []string{"ensure", "--token-file", twoTokens}, names: twoTokens},
		"missing CA file":          {args: []string{"ensure", "--ca-file", missing}, names: missing},
		"missing gossip key file":  {args: []string{"ensure", "--gossip-key-file", missing}, names: missing},
		"bad gossip key file":      {args: []string{"ensure", "--gossip-key-file", notAKey}, names: notAKey},
	} {
		t.Run(name, func(t *testing.T) {
			env := []string{"CONSUL_HTTP_ADDR=" + client.URL(), "CONSUL_JOIN_DNS_SERVER=" + dns.Addr().String()}
			if c.env != "" {
				env = append(env, c.env)
			}
			clitest.Command{Args: with(c.args, good.Target()), Env: env}.Run(t).WantCode(64).WantOutput(c.names).WantNoOutput("s3cret")
			if len(c.args) > 0 && c.args[0] == "ensure" {
				asJSON := clitest.Command{Args: with(c.args, good.Target(), "--json"), Env: env}
				finish(t, asJSON.Start(t)).exits(64, "usage").atOnce().says(c.names)
			}
		})
	}
	wantJoins(t, client, 0)
	if dns.Queries() != 0 {
		t.Errorf("bad input was looked up as a name %d times", dns.Queries())
	}
}

func TestNoTargetsAnywhere(t *testing.T) {
	t.Parallel()
	client := newClient(t)
	ensure(t, client).exits(64, "usage").atOnce().says("target")
	ensure(t, client, " ").exits(64, "usage").atOnce().says("target")
	wantJoins(t, client, 0)
}
