package join_test

import (
	"context"
	"fmt"
	"log"

	"github.com/hashicorp/consul/api"

	"github.com/consul-join/consul-join/discover"
	"github.com/consul-join/consul-join/join"
)

// Reach the agent as the rest of the program does, here by the CONSUL_* variables.
func ExampleNewClientFromAPI() {
	agent, err := join.NewClientFromAPI(api.DefaultConfig())
	if err != nil {
		log.Fatal(err)
	}
	targets, err := discover.Parse("consul.example.com")
	if err != nil {
		log.Fatal(err)
	}
	joiner, err := join.New(join.Config{Agent: agent, Targets: targets})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(joiner.Check(context.Background()).Message)
}
