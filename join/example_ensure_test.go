package join_test

import (
	"context"
	"fmt"
	"log"

	"github.com/consul-join/consul-join/join"
	"github.com/consul-join/consul-join/testutil/memcluster"
)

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
