package main

import (
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"html"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const (
	accessKey = "AKIDFORTESTS"
	kubeToken = "kube-token-for-tests"
)

// mockEC2 serves DescribeInstances, with one running instance tagged role=consul.
// It returns the start of an expression that leads to it. Like careless real
// services, it refuses a wrong key by quoting what it was sent.
func mockEC2(t *testing.T, instance netip.Addr) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if auth := r.Header.Get("Authorization"); !strings.Contains(auth, "Credential="+accessKey+"/") {
			token := r.Header.Get("X-Amz-Security-Token")
			echo := strings.Join([]string{auth, token, url.QueryEscape(token), base64.StdEncoding.EncodeToString([]byte(token))}, " and ")
			w.WriteHeader(http.StatusUnauthorized)
			_, _ = fmt.Fprintf(w, `<Response><Errors><Error><Code>AuthFailure</Code><Message>%s</Message></Error></Errors></Response>`, html.EscapeString(echo))
			return
		}
		reservation := ""
		if r.FormValue("Action") == "DescribeInstances" && r.FormValue("Filter.1.Name") == "tag:role" && r.FormValue("Filter.1.Value.1") == "consul" {
			reservation = `<item><reservationId>r-1</reservationId><instancesSet><item><instanceId>i-1</instanceId>` +
				`<privateIpAddress>` + instance.String() + `</privateIpAddress></item></instancesSet></item>`
		}
		_, _ = fmt.Fprintf(w, `<DescribeInstancesResponse><reservationSet>%s</reservationSet></DescribeInstancesResponse>`, reservation)
	}))
	t.Cleanup(server.Close)
	return "provider=aws region=eu-west-1 endpoint=" + server.URL + " tag_key=role"
}

// mockKubernetes serves a list of pods: one running at gossip, and one pending.
// It returns an expression that selects them, using token.
func mockKubernetes(t *testing.T, gossip netip.AddrPort, token string) string {
	const selector = "app=consul,component=server"
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		switch auth := r.Header.Get("Authorization"); {
		case auth != "Bearer "+kubeToken:
			w.WriteHeader(http.StatusForbidden)
			_, _ = fmt.Fprintf(w, `{"kind":"Status","apiVersion":"v1","status":"Failure","code":403,"message":%q}`, "forbidden to "+auth)
		case r.URL.Path != "/api/v1/namespaces/consul/pods" || r.FormValue("labelSelector") != selector:
			http.NotFound(w, r)
		default:
			_, _ = fmt.Fprintf(w, `{"kind":"PodList","apiVersion":"v1","items":[
				{"metadata":{"name":"new"},"status":{"phase":"Pending","podIP":"127.0.0.1"}},
				{"metadata":{"name":"server","annotations":{"consul.hashicorp.com/auto-join-port":"%d"}},
				 "status":{"phase":"Running","podIP":"%s"}}]}`, gossip.Port(), gossip.Addr())
		}
	}))
	t.Cleanup(server.Close)

	ca := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	kubeconfig := filepath.Join(t.TempDir(), "kubeconfig")
	content := fmt.Sprintf(`{"apiVersion":"v1","kind":"Config","current-context":"c",
		"contexts":[{"name":"c","context":{"cluster":"c","user":"u"}}],
		"clusters":[{"name":"c","cluster":{"server":%q,"certificate-authority-data":%q}}],
		"users":[{"name":"u","user":{"token":%q}}]}`, server.URL, base64.StdEncoding.EncodeToString(ca), token)
	if err := os.WriteFile(kubeconfig, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return fmt.Sprintf("provider=k8s kubeconfig=%q namespace=consul label_selector=%q", kubeconfig, selector)
}
