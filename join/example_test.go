package join_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/signal"
	"time"

	"github.com/consul-join/consul-join/discover"
	"github.com/consul-join/consul-join/join"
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

// Keep the agent joined until the process is interrupted, and log each change.
func ExampleJoiner_Watch() {
	agent, err := join.NewClient(join.ClientConfig{TokenFile: "/etc/consul.d/token"})
	if err != nil {
		log.Fatal(err)
	}
	defer agent.Close()

	var last join.Reason
	joiner, err := join.New(join.Config{
		Agent: agent, // with no Targets, it takes the agent's own retry_join
		OnRound: func(report join.Report) {
			if report.Reason != last {
				log.Printf("%s: %q", report.Reason, report.Message)
			}
			last = report.Reason
		},
	})
	if err != nil {
		log.Print(err)
		return
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	joiner.Watch(ctx, nil)
}

// See what is at each address, and what Ensure would do about it.
func ExampleJoiner_Explain() {
	agent, err := join.NewClient(join.ClientConfig{})
	if err != nil {
		log.Fatal(err)
	}
	targets, err := discover.Parse("192.0.2.1", "192.0.2.2")
	if err != nil {
		log.Fatal(err)
	}
	joiner, err := join.New(join.Config{Agent: agent, Targets: targets})
	if err != nil {
		log.Fatal(err)
	}

	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	report := joiner.Explain(ctx)
	for _, target := range report.Targets {
		for _, address := range target.Addresses {
			fmt.Printf("%s is %s: %q\n", address.Address, address.State, address.Detail)
		}
	}
	fmt.Println("Ensure would", report.Plan)
}

// Hold an application back until the cluster has three servers and a leader.
func ExampleWait() {
	agent, err := join.NewClient(join.ClientConfig{})
	if err != nil {
		log.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Minute)
	defer cancel()
	if err := join.Wait(ctx, agent, join.Condition{Servers: 3, Leader: true}, nil).Err(); err != nil {
		fmt.Println("gave up:", err)
	}
}

// A second run changes nothing.
func ExampleJoiner_Ensure() {
	agent, err := join.NewClient(join.ClientConfig{})
	if err != nil {
		log.Fatal(err)
	}
	joiner, err := join.New(join.Config{Agent: agent})
	if err != nil {
		log.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	for range 2 {
		report := joiner.Ensure(ctx)
		fmt.Println(report.Reason, report.Changed)
	}
}
