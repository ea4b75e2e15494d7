package agent

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestAnEnvironmentFileIsReadAsBySystemd(t *testing.T) {
	text := "# A=comment\n; B=comment\n C = x # y \r\nD='a $b\\'\n" +
		"E=\"one\ntwo \\\"3\\\" \\n\"\nF=a\\\nb\\ c\nexport G=1\nH=\n"
	want := []string{"C=x # y", `D=a $b\`, "E=one\ntwo \"3\" \\n", "F=ab c", "H="}
	if diff := cmp.Diff(want, parseEnvironment(text)); diff != "" {
		t.Error(diff)
	}
}

func TestVariablesInExecStart(t *testing.T) {
	getenv := getenvOf([]string{"A=old", `A=-x "y z"`, "B=b c"})
	for _, c := range []struct{ argv, want []string }{
		{[]string{"consul", "$A", "-n=${B}", "$UNSET", "x$B", "$$B"}, []string{"consul", "-x", "y z", "-n=b c", "x$B", "$B"}},
		{[]string{"/bin/sh", "-c", `exec consul agent "-n=$$B"`}, []string{"exec", "consul", "agent", "-n=b c"}},
		{[]string{"/bin/sh", "-c", "cd /srv; consul agent"}, []string{"/bin/sh", "-c", "cd /srv; consul agent"}},
	} {
		if diff := cmp.Diff(c.want, expand(c.argv, getenv)); diff != "" {
			t.Errorf("%q: %s", c.argv, diff)
		}
	}
}

func TestDropInsApplyInTheOrderOfTheirNames(t *testing.T) {
	etc, lib, usual := t.TempDir(), t.TempDir(), unitDirs
	unitDirs = []string{etc, lib}
	t.Cleanup(func() { unitDirs = usual })
	for name, lines := range map[string]string{
		lib + "/consul@.service":           "ExecStart=/old agent\nUser=consul\nEnvironment=A=1\nEnvironmentFile=/gone",
		lib + "/consul@.service.d/1.conf":  "User=hidden",
		etc + "/consul@.service.d/1.conf":  "Environment=\"B=2 3\"\nEnvironmentFile=\nEnvironmentFile=-/etc/%i.env",
		lib + "/consul@a.service.d/2.conf": "ExecStart=\nExecStart=@/bin/consul name agent \\\n  -node=%i",
	} {
		if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(name, []byte("[Service]\n"+lines+"\n"), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	want := service{
		argv: []string{"/bin/consul", "agent", "-node=a"}, user: "consul",
		env: []string{"A=1", "B=2 3"}, envFiles: []string{"/etc/a.env"},
	}
	if diff := cmp.Diff(want, readUnitFiles("consul@a.service"), cmp.AllowUnexported(service{})); diff != "" {
		t.Error(diff)
	}
}
