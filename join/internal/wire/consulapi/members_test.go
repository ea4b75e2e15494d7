package consulapi

import (
	"fmt"
	"net/http"
	"reflect"
	"strings"
	"testing"

	"github.com/hashicorp/consul/api"

	"github.com/consul-join/consul-join/join/internal/cluster"
)

const twoMembers = `[{"Name":"c1","Addr":"192.0.2.1","Port":8301,"Tags":null,"Status":1,"New":{"x":[1,"]}"]}},
	{"Name":"s1","Addr":"192.0.2.2","Port":8301,"Tags":{"dc":"dc1","role":"consul"},"Status":1,"ProtocolMin":1}]`

func membersFrom(t *testing.T, reply string) ([]cluster.Member, error) {
	t.Helper()
	client := clientOf(t, Config{}, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, reply) })
	return client.Members(t.Context(), cluster.LAN)
}

func TestEachTagMeansTheSameAsInGossip(t *testing.T) {
	for field := range reflect.TypeFor[cluster.Tags]().Fields() {
		listed := api.AgentMember{Addr: "192.0.2.1", Port: 8301, Tags: map[string]string{"role": "consul"}}
		listed.Tags[field.Tag.Get("codec")] = "3"
		gossiped := cluster.Tags{Role: "consul"}
		reflect.ValueOf(&gossiped).Elem().FieldByIndex(field.Index).SetString("3")
		if got, want := memberOf(&listed), gossiped.Member("", gossipAt(1), 0); got != want {
			t.Errorf("%s: got %+v, want %+v", field.Name, got, want)
		}
	}
}

func TestAListOfMembersIsRead(t *testing.T) {
	got, err := membersFrom(t, twoMembers)
	if err != nil || len(got) != 2 || got[0].Name != "c1" || got[0].IsServer() || got[1].Addr != gossipAt(2) ||
		!got[1].IsServer() {
		t.Errorf("got %+v and %v", got, err)
	}
	for _, empty := range []string{"null", "[]", " [\n] "} {
		if got, err := membersFrom(t, empty); err != nil || len(got) != 0 {
			t.Errorf("%s: got %v and %v", empty, got, err)
		}
	}
}

func TestABrokenListIsNeverAShorterOne(t *testing.T) {
	broken := []string{
		`{}`, `[1]`, `[null]`, `[{}]`, `[{"Name":7}]`, `[{"Name":"a"},]`, `[{"Name":"a"}{"Name":"b"}]`, `[{"Name":"a"}}`,
		`[{"Name":"a","Port":70000}]`, `<html>`,
	}
	for end := range len(twoMembers) {
		broken = append(broken, twoMembers[:end])
	}
	for _, text := range broken {
		if got, err := membersFrom(t, text); err == nil {
			t.Errorf("%s: got %v", text, got)
		}
	}
}

func TestAnEndlessListIsRefused(t *testing.T) {
	for _, c := range []struct{ start, repeated, says string }{
		{`[`, `{"Name":"a"},`, "200000 members"},
		{`[`, `1,`, "200000 members"},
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
