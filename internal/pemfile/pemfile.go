// Package pemfile reads TLS files, within a size limit and a deadline.
package pemfile

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/consul-join/consul-join/internal/secretfile"
	"github.com/consul-join/consul-join/internal/textfile"
	"github.com/consul-join/consul-join/internal/uninterruptible"
)

const (
	maxBytes = 4 << 20
	maxFiles = 4096
)

var errNoCertificate = errors.New("holds no certificate in PEM form")

// File is a path, and the flag or setting that gave it.
type File struct{ Setting, Path string }

func (f File) blame(err error) error {
	switch {
	case errors.Is(err, textfile.ErrTooLarge):
		err = fmt.Errorf("is larger than %d MiB", maxBytes>>20)
	case errors.Is(err, context.DeadlineExceeded):
		err = errors.New("did not end in time")
	}
	return fmt.Errorf("%s %s: %w", f.Setting, secretfile.Shown(f.Path), err)
}

// Read gives the file's text, with LF line ends.
func (f File) Read(ctx context.Context) ([]byte, error) {
	if f.Path == "" {
		return nil, fmt.Errorf("%s is not set", f.Setting)
	}
	file, err := textfile.ReadUnlessStalled(ctx, f.Path, maxBytes)
	if err != nil {
		return nil, f.blame(err)
	}
	return []byte(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(file.Text)), nil
}

// FirstCertificate gives the DER form of the first certificate in a PEM text.
func FirstCertificate(text []byte) (der []byte, found bool) {
	for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
		if block.Type == "CERTIFICATE" {
			return block.Bytes, true
		}
	}
	return nil, false
}

// KeyPair reads a certificate and its key.
func KeyPair(ctx context.Context, cert, key File) (tls.Certificate, error) {
	certText, err := cert.Read(ctx)
	if err != nil {
		return tls.Certificate{}, err
	}
	keyText, err := key.Read(ctx)
	if err != nil {
		return tls.Certificate{}, err
	}
	pair, err := tls.X509KeyPair(certText, keyText)
	if err != nil {
		return tls.Certificate{}, fmt.Errorf("%s %s and %s %s do not belong together: %w",
			cert.Setting, cert.Path, key.Setting, key.Path, err)
	}
	return pair, nil
}

// Roots reads the authorities in file or else, as Consul does, those under
// directory. With neither it gives nil, which stands for the system's.
func Roots(ctx context.Context, file, directory File) (*x509.CertPool, error) {
	return AddRoots(ctx, x509.NewCertPool(), file, directory)
}

// AddRoots is [Roots], beside those that a pool has already.
func AddRoots(ctx context.Context, roots *x509.CertPool, file, directory File) (*x509.CertPool, error) {
	source, paths := file, []string{file.Path}
	if file.Path == "" {
		if directory.Path == "" {
			return nil, nil
		}
		var err error
		source = directory
		paths, err = filesUnder(ctx, directory.Path)
		if err != nil {
			return nil, source.blame(err)
		}
	}
	found := false
	for _, path := range paths {
		text, err := File{source.Setting, path}.Read(ctx)
		if errors.Is(err, textfile.ErrDirectory) && file.Path == "" {
			continue // a link to one, as in a Kubernetes volume
		}
		if err != nil {
			return nil, err
		}
		found = roots.AppendCertsFromPEM(text) || found
	}
	if !found {
		return nil, source.blame(errNoCertificate)
	}
	return roots, nil
}

func filesUnder(ctx context.Context, directory string) ([]string, error) {
	ctx, cancel := context.WithTimeout(ctx, textfile.Patience)
	defer cancel()
	paths, err := uninterruptible.Do(ctx, "files under "+directory, func() (paths []string, err error) {
		root, err := filepath.EvalSymlinks(directory)
		if err != nil {
			return nil, err
		}
		err = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() {
				paths = append(paths, path)
			}
			if len(paths) > maxFiles {
				return fmt.Errorf("holds more than %d files", maxFiles)
			}
			return err
		})
		return paths, err
	})
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err // the path may be a secret in the wrong place
	}
	return paths, err
}
