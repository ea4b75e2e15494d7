package discover_test

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/consul-join/consul-join/discover"
)

func writeFile(t *testing.T, content string, mode os.FileMode) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "list")
	if err := os.WriteFile(path, []byte(content), mode); err != nil {
		t.Fatal(err)
	}
	return path
}

// listFile returns a file= target with that content.
func listFile(t *testing.T, content string) string {
	t.Helper()
	return "file=" + strconv.Quote(writeFile(t, content, 0o600))
}

// isPermanent is how a caller tells that trying again is pointless.
func isPermanent(err error) bool {
	_, malformed := errors.AsType[*discover.ParseError](err)
	return malformed || errors.Is(err, discover.ErrLimit) || errors.Is(err, discover.ErrNoCloudHelper)
}

func TestFileReadsAsArgumentsDo(t *testing.T) {
	_, r := newDNS(t)
	for _, list := range hostLists {
		for _, typed := range list.typed {
			got := describe(resolve(t, r, listFile(t, typed)).Endpoints)
			if !sameSet(got, list.want) {
				t.Errorf("%q gives %q, want %q", typed, got, list.want)
			}
		}
	}
}

func TestFileEncodings(t *testing.T) {
	server, r := newDNS(t)
	server.SetAddrs("consul.test", ips(b)...)
	const list = "# Zürich\r\n\r\n" + a + "\r\nconsul.test:9301"
	contents := []string{list, "\ufeff" + list, strings.Replace(list, "ü", "\xfc", 1), list + "\r\n\x1a"}
	for _, order := range []unicode.Endianness{unicode.LittleEndian, unicode.BigEndian} {
		for _, mark := range []unicode.BOMPolicy{unicode.UseBOM, unicode.IgnoreBOM} {
			encoded, err := unicode.UTF16(order, mark).NewEncoder().String(list)
			if err != nil {
				t.Fatal(err)
			}
			contents = append(contents, encoded)
		}
	}
	for _, content := range contents {
		wantEndpoints(t, resolve(t, r, listFile(t, content)), a, b+":9301 consul.test")
	}
}

func TestFileIsReadEachTime(t *testing.T) {
	_, r := newDNS(t)
	path := filepath.Join(t.TempDir(), "not yet.txt")
	write := func(content string) {
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	missing := resolve(t, r, "file="+path).Err
	write("# nothing yet\n")
	empty := resolve(t, r, "file="+path).Err
	if !errors.Is(missing, os.ErrNotExist) || empty == nil || isPermanent(missing) || isPermanent(empty) {
		t.Errorf("missing: %v; empty: %v", missing, empty)
	}
	write(a + "\ngone.test\n")
	result := resolve(t, r, "file="+path)
	wantEndpoints(t, result, a)
	wantStrings(t, result.Warnings, "gone.test: no such host")
	if !result.Partial {
		t.Error("not marked partial")
	}
}

func TestBadFiles(t *testing.T) {
	server, r := newDNS(t)
	for content, says := range map[string]string{
		"consul.test\r\n\r\n192.0.2.256": `"192.0.2.256": not a valid IPv4 address: "256" is not a number from 0 to 255 (line 3)`,
		"file=/etc/hosts":                "only addresses and names",
		`["exec=true"]`:                  "only addresses and names",
		"provider=aws":                   "only addresses and names",
		"{{ GetPrivateIP }}":             "only addresses and names",
		a + strings.Repeat(" ", 1<<20):   "1 MiB",
		strings.Join(addressList(discover.MaxAddresses+1), "\n"):              "10000 addresses",
		strings.Join(addressList(discover.MaxTargets+1), ".test\n") + ".test": "1024 names",
	} {
		result := resolve(t, r, listFile(t, content))
		wantError(t, result, says)
		if !isPermanent(result.Err) {
			t.Errorf("%v would be retried", result.Err)
		}
	}
	wantError(t, resolve(t, r, "file="+t.TempDir()), "directory")
	if server.Queries() != 0 {
		t.Errorf("%d names of bad files were looked up", server.Queries())
	}
	full := addressList(discover.MaxAddresses)
	if got := resolve(t, r, listFile(t, strings.Join(full, "\n"))); len(got.Endpoints) != len(full) {
		t.Errorf("at the limit: %d endpoints, %v", len(got.Endpoints), got.Err)
	}
}

// A parser that looked ahead too far would take hours over these.
func TestHugeRepetitiveListsEnd(t *testing.T) {
	_, r := newDNS(t)
	for _, unit := range []string{"[", "]", "[a", `"`, `"{{`, "[{{", "[{{}}]", "- ", "[],", "-join="} {
		if result := resolve(t, r, listFile(t, strings.Repeat(unit, 1<<20/len(unit)))); result.Err == nil {
			t.Errorf("%q gives %v", unit, result.Endpoints)
		}
	}
}

func sameSet(x, y []string) bool {
	return slices.Equal(slices.Sorted(slices.Values(x)), slices.Sorted(slices.Values(y)))
}
