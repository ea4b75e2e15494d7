package consultest

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

func TestRPCDemandsTheSharedCA(t *testing.T) {
	t.Parallel()
	ca := NewCA()
	cluster := NewCluster(t, 1, Config{CA: ca, AutoEncrypt: true})
	cluster.NewClient(Config{CA: ca, HTTPS: true})
	if OwnIPs { // auto_encrypt takes the servers' RPC port to be its own
		New(t, Config{CA: ca, AutoEncrypt: true, RetryJoin: []string{cluster[0].LANAddr().String()}}).WaitLeader()
	}

	for name, cfg := range map[string]Config{
		"no TLS":     {},
		"another CA": {CA: ca, Cert: Cert{Issuer: NewCA()}},
		"expired":    {CA: ca, Cert: Cert{NotAfter: time.Now().Add(-time.Hour)}},
	} {
		client := New(t, cfg)
		client.Join(cluster[0])
		Eventually(t, func() error {
			if leader, err := client.API().Status().Leader(); err == nil || !strings.Contains(err.Error(), "rpc error") {
				return fmt.Errorf("%s: got leader %q and error %w, want the server to turn it away", name, leader, err)
			}
			return nil
		})
	}
}
