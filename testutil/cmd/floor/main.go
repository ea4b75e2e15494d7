// Floor is the least that a Go program can do to make some HTTP requests. The
// benchmark times consul-join against it.
//
//	floor in-turn|at-once URL...
package main

import (
	"io"
	"net/http"
	"os"
	"sync"
)

// A compressed answer would only cost time.
var client = http.Client{Transport: &http.Transport{DisableCompression: true}}

func main() {
	var requests sync.WaitGroup
	for _, url := range os.Args[2:] {
		if os.Args[1] == "at-once" {
			requests.Go(func() { get(url) })
		} else {
			get(url)
		}
	}
	requests.Wait()
}

func get(url string) {
	response, err := client.Get(url) //nolint:gosec,noctx // anything more would raise the floor
	if err != nil {
		panic(err)
	}
	defer func() { _ = response.Body.Close() }()
	if _, err := io.Copy(io.Discard, response.Body); err != nil || response.StatusCode != http.StatusOK {
		panic(url + " failed")
	}
}
