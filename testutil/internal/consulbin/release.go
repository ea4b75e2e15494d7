package consulbin

import (
	"archive/zip"
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"runtime"
	"strings"
	"time"
)

const (
	maxDownload  = 512 << 20
	downloadTime = 10 * time.Minute
)

// Release is one version of Consul on a server laid out as HashiCorp's is.
type Release struct {
	BaseURL string
	Version string
}

// DefaultRelease is the oldest Consul that is supported, where it was built for
// this machine.
func DefaultRelease() Release {
	release := Release{BaseURL: "https://releases.hashicorp.com/consul", Version: "1.7.3"}
	if runtime.GOOS == "darwin" && runtime.GOARCH == "arm64" {
		release.Version = "1.16.3"
	}
	return release
}

func (r Release) archiveName() string {
	return fmt.Sprintf("consul_%s_%s_%s.zip", r.Version, runtime.GOOS, runtime.GOARCH)
}

func (r Release) archiveURL() string { return r.url(r.archiveName()) }

func (r Release) url(file string) string { return r.BaseURL + "/" + r.Version + "/" + file }

// open downloads the archive, verifies it, and returns the program inside.
func (r Release) open(ctx context.Context) (io.ReadCloser, error) {
	want, err := r.checksum(ctx)
	if err != nil {
		return nil, err
	}
	archive, err := download(ctx, r.archiveURL())
	if err != nil {
		return nil, err
	}
	if got := fmt.Sprintf("%x", sha256.Sum256(archive)); got != want {
		return nil, fmt.Errorf("%s has checksum %s, but %s was published", r.archiveName(), got, want)
	}
	files, err := zip.NewReader(bytes.NewReader(archive), int64(len(archive)))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", r.archiveName(), err)
	}
	binary, err := files.Open(binaryName())
	if err != nil {
		return nil, fmt.Errorf("%s: %w", r.archiveName(), err)
	}
	return binary, nil
}

func (r Release) checksum(ctx context.Context) (string, error) {
	sums, err := download(ctx, r.url("consul_"+r.Version+"_SHA256SUMS"))
	if err != nil {
		return "", err
	}
	for line := range strings.Lines(string(sums)) {
		if fields := strings.Fields(line); len(fields) == 2 && fields[1] == r.archiveName() {
			return fields[0], nil
		}
	}
	return "", fmt.Errorf("no checksum is published for %s", r.archiveName())
}

func download(ctx context.Context, url string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, downloadTime)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return nil, err
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s: %s", url, resp.Status)
	}
	body, err := io.ReadAll(http.MaxBytesReader(nil, resp.Body, maxDownload))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", url, err)
	}
	return body, nil
}
