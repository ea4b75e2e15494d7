// Importer is another module's program: it joins the agent at its first
// argument to the target in its second, through the library alone.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/consul-join/consul-join/discover"
	"github.com/consul-join/consul-join/join"
)

func main() {
	agent, err := join.NewClient(join.ClientConfig{Address: os.Args[1]})
	if err != nil {
		log.Fatal(err)
	}
	targets, err := discover.Parse(os.Args[2])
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
	fmt.Printf(`{"joined": %t, "changed": %t}`, report.Joined, report.Changed)
}
