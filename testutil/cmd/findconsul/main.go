// Findconsul prints the path of a Consul binary: CONSUL_BIN, else the one on
// PATH, else one that it installs in the checkout's .cache directory, from
// conda-forge or from HashiCorp's release archive.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/consul-join/consul-join/testutil/internal/consulbin"
)

func main() {
	path, err := find()
	if err != nil {
		fmt.Fprintln(os.Stderr, "findconsul:", err)
		os.Exit(1)
	}
	fmt.Println(path)
}

func find() (string, error) {
	cacheDir := consulbin.CacheDir()
	if cacheDir == "" {
		return "", errors.New("run this inside a checkout of consul-join")
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	return consulbin.Installer{CacheDir: cacheDir, Release: consulbin.DefaultRelease(), Progress: os.Stderr}.Ensure(ctx)
}
