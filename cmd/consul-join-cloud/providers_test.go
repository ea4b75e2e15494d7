package main

import (
	"encoding/base64"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"strings"
	"testing"

	cloud "github.com/hashicorp/go-discover"

	"github.com/consul-join/consul-join/discover"
)

var (
	somewhere = netip.MustParseAddrPort("192.0.2.1:9301")
	goodKeys  = fmt.Sprintf(" access_key_id=%s secret_access_key=%q", accessKey, secret)
)

func TestAddresses(t *testing.T) {
	ec2 := mockEC2(t, somewhere.Addr())
	for expression, want := range map[string]string{
		ec2 + " tag_value=consul" + goodKeys:    "192.0.2.1\n",
		ec2 + " tag_value=other" + goodKeys:     "",
		mockKubernetes(t, somewhere, kubeToken): "192.0.2.1:9301\n",
	} {
		if got := runHelper(t, nil, expression); got != (outcome{stdout: want}) {
			t.Errorf("%s: got %+v, want %q", expression, got, want)
		}
	}
}

func TestSDKErrorsHoldNoCredential(t *testing.T) {
	ec2 := mockEC2(t, somewhere.Addr()) + " tag_value=consul"
	for name, tt := range map[string]struct {
		expression, says string
		env              []string
	}{
		"in the expression": {ec2 + fmt.Sprintf(" access_key_id=WRONGKEY secret_access_key=whatever session_token=%q", secret), "AuthFailure", nil},
		"in variables":      {ec2, "AuthFailure", []string{"AWS_ACCESS_KEY_ID=WRONGKEY", "AWS_SECRET_ACCESS_KEY=whatever", "AWS_SESSION_TOKEN=" + secret}},
		"logged by ECS":     {ec2 + " service=ecs access_key_id=WRONGKEY secret_access_key=whatever", "401", nil},
		"in a kubeconfig":   {mockKubernetes(t, somewhere, "WRONGKEY"), "forbidden", nil},
	} {
		got := runHelper(t, tt.env, tt.expression)
		if got.code != exitFailed || got.stdout != "" || !strings.Contains(got.stderr, tt.says) || strings.Count(got.stderr, "\n") != 1 {
			t.Errorf("%s: got %+v, want one line that says %q", name, got, tt.says)
		}
		for _, part := range []string{"WRONGKEY", "K7MD", "EXAMPLE", base64.StdEncoding.EncodeToString([]byte(secret))[4:16]} {
			if strings.Contains(got.stderr, part) {
				t.Errorf("%s: %s shows in %s", name, part, got.stderr)
			}
		}
	}
}

// consul-join has its own parser for expressions, which must agree with go-discover's.
func TestExpressionsMeanWhatTheyDoToConsul(t *testing.T) {
	for _, typed := range []string{
		`tag_value=a,b;c provider=aws`, `provider = aws  tag_key = "a \"b\" \\ é\t"`, `provider=aws tag_value=a"b tag_key=c\d region=""`,
		"provider=k8s\n  label_selector=\"a in (b, c),d!=e\"\n", `provider=aws tag_value=#[a]`,
	} {
		want, err := cloud.Parse(typed)
		if err != nil {
			t.Fatal(err)
		}
		targets, err := discover.Parse(typed)
		if err != nil || len(targets) != 1 {
			t.Fatalf("%s: %v, %v", typed, targets, err)
		}
		if got, err := cloud.Parse(targets[0].String()); err != nil || fmt.Sprintf("%#v", got) != fmt.Sprintf("%#v", want) {
			t.Errorf("%s: got %#v, %v; want %#v", typed, got, err, want)
		}
	}
}

func TestResolverTellsFailuresApart(t *testing.T) {
	for _, entry := range os.Environ() {
		if name, _, _ := strings.Cut(entry, "="); strings.HasPrefix(name, "AWS_") {
			t.Setenv(name, "")
		}
	}
	for _, entry := range offline(t) {
		name, value, _ := strings.Cut(entry, "=")
		t.Setenv(name, value)
	}
	ec2 := mockEC2(t, somewhere.Addr())
	for _, tt := range []struct {
		expression, says string
		permanent        bool
	}{
		{"provider=asw", "no such provider", true},
		{ec2 + " tag_value=other" + goodKeys, "found no instances", false},
		{ec2 + " access_key_id=WRONGKEY secret_access_key=whatever", "AuthFailure", false},
	} {
		targets, err := discover.Parse(tt.expression)
		if err != nil {
			t.Fatal(err)
		}
		err = new(discover.Resolver).Resolve(t.Context(), targets[0]).Err
		if _, permanent := errors.AsType[*discover.ParseError](err); err == nil || permanent != tt.permanent || !strings.Contains(err.Error(), tt.says) {
			t.Errorf("%s: got %v, want %q", targets[0], err, tt.says)
		}
	}
}
