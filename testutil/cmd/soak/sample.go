package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"
)

// sample is one reading of a watcher's metrics, each summed over its labels.
type sample map[string]float64

var watcherClient = &http.Client{Transport: &http.Transport{DisableKeepAlives: true}, Timeout: 10 * time.Second}

// get reads one of the watcher's pages.
func (h *host) get(ctx context.Context, path string) (string, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+h.listen.String()+path, nil)
	if err != nil {
		return "", err
	}
	response, err := watcherClient.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("its watcher's %s says %s", path, strings.TrimSpace(string(body)))
	}
	return string(body), err
}

func parseSample(metrics string) sample {
	s := sample{}
	for line := range strings.Lines(metrics) {
		fields := strings.Fields(line)
		if len(fields) != 2 {
			continue
		}
		if value, err := strconv.ParseFloat(fields[1], 64); err == nil {
			name, _, _ := strings.Cut(fields[0], "{")
			s[name] += value
		}
	}
	return s
}

// sampleEverySecond reads each watcher until stop, which returns the samples by host name.
func (f *fleet) sampleEverySecond(ctx context.Context) (stop func() map[string][]sample) {
	ctx, cancel := context.WithCancel(ctx)
	series := make([][]sample, len(f.hosts))
	var readers sync.WaitGroup
	for i, h := range f.hosts {
		readers.Go(func() {
			for sleep(ctx, time.Second) == nil {
				// A watcher that stops answering fails /readyz, or has too few samples.
				if metrics, err := h.get(ctx, "/metrics"); err == nil {
					series[i] = append(series[i], parseSample(metrics))
				}
			}
		})
	}
	return func() map[string][]sample {
		cancel()
		readers.Wait()
		byName := map[string][]sample{}
		for i, h := range f.hosts {
			byName[h.name] = series[i]
		}
		return byName
	}
}
