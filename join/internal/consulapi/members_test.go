package consulapi

import (
	"encoding/json"
	"fmt"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/consul-join/consul-join/join/internal/cluster"
)

// poolOf gives a list as Consul writes it.
func poolOf(size int) string {
	entries := make([]string, size)
	for i := range entries {
		entries[i] = fmt.Sprintf(`{"Name":"worker-%05d.example.test","Addr":"10.0.%d.%d","Port":8301,"Tags":{"acls":"0","build":"1.7.3:8b4a3d95",`+
			`"dc":"dc1","id":"5b1c6e0a-7d42-4f0e-9a63-%012d","role":"node","segment":"","vsn":"2","vsn_max":"3","vsn_min":"2"},"Status":1,`+
			`"ProtocolMin":1,"ProtocolMax":5,"ProtocolCur":2,"DelegateMin":2,"DelegateMax":5,"DelegateCur":4}`, i, i>>8, i&255, i)
	}
	return "[" + strings.Join(entries, ",") + "]"
}

func byReflection(text string) ([]cluster.Member, error) {
	var replies []memberReply
	err := json.Unmarshal([]byte(text), &replies)
	var members []cluster.Member
	for i := range replies {
		members = append(members, replies[i].member())
	}
	return members, err
}

func TestMembersAreReadAsEncodingJSONReadsThem(t *testing.T) {
	for _, text := range []string{
		"null", "[]", " [\n] ", poolOf(1), poolOf(2000), strings.NewReplacer(",", " ,\n\t", `":`, `": `, "}", "\n}").Replace(poolOf(3)),
		`[{"Name":"a\u003c\"\\é","Addr":"fe80::1%eth0","Tags":null,"New":{"x":[1,"]}"]}},{"Name":"b","Addr":null,"Tags":{"role":"consul","dc":null,"port":"8300"}}]`,
		`[{"Name":"a","X":1},{"Name":"b","X":1,"Port":2},{"Name":"c","X":12},{"Name":"d"},{"Name":"e","Status":4}]`,
		`[{"Name":"a","Addr":"fe80::1%eth0"},` + poolOf(1000)[1:],
	} {
		want, err := byReflection(text)
		if err != nil {
			t.Fatal(err)
		}
		if got, err := decodeMembers(iotest.HalfReader(strings.NewReader(text)), 2); err != nil || !slices.Equal(got, want) {
			t.Errorf("%.200s: got %d members and %v", text, len(got), err)
		}
	}
	for field := range reflect.TypeFor[cluster.Tags]().Fields() {
		var tags cluster.Tags
		if tagField(&tags, field.Tag.Get("json")) != reflect.ValueOf(&tags).Elem().FieldByIndex(field.Index).Addr().Interface() {
			t.Errorf("the tag %s is not read", field.Name)
		}
	}
}

func TestABrokenListIsNeverAShorterOne(t *testing.T) {
	broken := []string{`{}`, `[1]`, `[{}]`, `[{"Name":7}]`, `[{"Name":"a"},]`, `[{"Name":"a"}{"Name":"b"}]`, `[{"Name":"a","Port":70000}]`, `<html>`}
	for whole, end := poolOf(2), 0; end < len(whole); end++ {
		broken = append(broken, whole[:end])
	}
	for _, text := range broken {
		if got, err := decodeMembers(strings.NewReader(text), 0); err == nil {
			t.Errorf("%s: got %v", text, got)
		}
	}
}

func TestAnEndlessListIsRefused(t *testing.T) {
	for _, c := range []struct{ start, repeated, says string }{
		{`[`, `{"Name":"a"},`, "200000 members"},
		{`[{"Name":"`, "a", "not the JSON"},
		{`[{"Name":"a","New":`, "[", "not the JSON"},
	} {
		client := clientOf(t, Config{}, func(w http.ResponseWriter, _ *http.Request) {
			_, err := fmt.Fprint(w, c.start)
			for more := []byte(strings.Repeat(c.repeated, 1000)); err == nil; {
				_, err = w.Write(more)
			}
		})
		if _, err := client.Members(t.Context(), cluster.LAN); err == nil || !strings.Contains(err.Error(), c.says) {
			t.Errorf("%s%s...: got %v", c.start, c.repeated, err)
		}
	}
}

func BenchmarkDecodeMembers(b *testing.B) {
	const size = 50_000
	text := poolOf(size)
	for name, decode := range map[string]func() ([]cluster.Member, error){
		"ours":          func() ([]cluster.Member, error) { return decodeMembers(strings.NewReader(text), size) },
		"encoding-json": func() ([]cluster.Member, error) { return byReflection(text) },
	} {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(text)))
			b.ReportAllocs()
			for b.Loop() {
				if members, err := decode(); len(members) != size {
					b.Fatal(err)
				}
			}
		})
	}
}
