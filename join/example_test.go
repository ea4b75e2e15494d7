package join_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/consul-join/consul-join/discover"
	"github.com/consul-join/consul-join/join"
	"github.com/consul-join/consul-join/testutil/memcluster"
)

// Join the local agent to whatever a name resolves to.
func Example() {
	agent, err := join.NewClient(join.ClientConfig{Address: "127.0.0.1:8500"})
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

	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	report := joiner.Ensure(ctx)
	if report.Err() != nil {
		fmt.Println("next:", report.Hint)
	}
	fmt.Println(report.Message)
}

// A second run changes nothing. The cluster here is in memory, so that the
// example runs anywhere.
func ExampleJoiner_Ensure() {
	world := memcluster.New(memcluster.Options{})
	server := world.AddCluster(1, memcluster.Config{})[0]
	joiner, err := join.New(world.Add(memcluster.Config{}).JoinConfig(server.IP().String()))
	if err != nil {
		log.Fatal(err)
	}

	ctx := context.Background()
	for _, run := range []func(context.Context) join.Report{joiner.Check, joiner.Ensure, joiner.Ensure} {
		report := run(ctx)
		fmt.Println(report.Reason, report.Changed)
	}
	// Output:
	// join_needed false
	// joined true
	// joined false
}
