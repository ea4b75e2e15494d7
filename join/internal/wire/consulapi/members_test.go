package consulapi

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/consul-join/consul-join/join/internal/cluster"
)

const twoMembers = `[{"Name":"c1","Addr":"192.0.2.1","Port":8301,"Tags":null,"Status":1,"New":{"x":[1,"]}"]}},
	{"Name":"s1","Addr":"192.0.2.2","Port":8301,"Tags":{"dc":"dc1","role":"consul"},"Status":1,"ProtocolMin":1}]`

func TestAListOfMembersIsRead(t *testing.T) {
	got, err := decodeMembers(strings.NewReader(twoMembers), 1)
	if err != nil || len(got) != 2 || got[0].Name != "c1" || got[0].IsServer() || got[1].Addr != gossipAt(2) ||
		!got[1].IsServer() {
		t.Errorf("got %+v and %v", got, err)
	}
	for _, empty := range []string{"null", "[]", " [\n] "} {
		if got, err := decodeMembers(strings.NewReader(empty), 2); err != nil || len(got) != 0 {
			t.Errorf("%s: got %v and %v", empty, got, err)
		}
	}
}

func TestABrokenListIsNeverAShorterOne(t *testing.T) {
	broken := []string{
		`{}`, `[1]`, `[{}]`, `[{"Name":7}]`, `[{"Name":"a"},]`, `[{"Name":"a"}{"Name":"b"}]`, `[{"Name":"a"}}`,
		`[{"Name":"a","Port":70000}]`, `<html>`,
	}
	for end := range len(twoMembers) {
		broken = append(broken, twoMembers[:end])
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
		{`[{"Name":"`, "a", "128 MiB"},
		{`[{"Name":"a","New":`, "[", "not the JSON"},
	} {
		client := clientOf(t, Config{}, func(w http.ResponseWriter, _ *http.Request) {
			_, err := fmt.Fprint(w, c.start)
			for more := []byte(strings.Repeat(c.repeated, 64<<10)); err == nil; {
				_, err = w.Write(more)
			}
		})
		if _, err := client.Members(t.Context(), cluster.LAN); err == nil || !strings.Contains(err.Error(), c.says) {
			t.Errorf("%s%s...: got %v", c.start, c.repeated, err)
		}
	}
}
