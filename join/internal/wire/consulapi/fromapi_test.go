package consulapi

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/hashicorp/consul/api"
)

func TestAnAPIConfigLeadsWhereConsulsClientGoes(t *testing.T) {
	asked := make(chan string, 1)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		asked <- fmt.Sprintln(r.URL.Path, r.Header.Get(tokenHeader), r.Header.Get("Authorization"))
		fmt.Fprint(w, "{}")
	}))
	defer server.Close()
	hostPort := server.Listener.Addr().String()
	for _, config := range []api.Config{
		{Address: hostPort, Token: testToken},
		{Address: hostPort, PathPrefix: "/consul"},
		{Address: server.URL + "/own", PathPrefix: "/other"},
		{Address: server.URL, HttpAuth: &api.HttpBasicAuth{Username: "me", Password: "open:sesame"}},
	} {
		ours, err := NewFromAPI(t.Context(), &config)
		if err != nil {
			t.Fatal(err)
		}
		defer ours.Close()
		theirs, err := api.NewClient(&config)
		if err != nil {
			t.Fatal(err)
		}
		call := func(client *api.Client) string {
			if _, err := client.Agent().Services(); err != nil {
				t.Fatal(err)
			}
			return <-asked
		}
		if got, want := call(ours.consul(t.Context())), call(theirs); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
