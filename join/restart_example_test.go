package join_test

import (
	"context"
	"log"
	"time"

	"github.com/consul-join/consul-join/join"
)

func ExampleRestart() {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Minute)
	defer cancel()
	if err := join.Restart(ctx, join.RestartConfig{}).Err(); err != nil {
		log.Print(err)
	}
}
