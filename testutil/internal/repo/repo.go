// Package repo locates the checkout that a test or a development tool runs in.
package repo

import (
	"errors"
	"os"
	"path/filepath"
)

// Root is the top directory of the checkout that holds the working directory.
func Root() (string, error) {
	if errStartDir != nil {
		return "", errStartDir
	}
	for dir := startDir; ; dir = filepath.Dir(dir) {
		// Not go.mod: the cloud build is a module of its own.
		if _, err := os.Stat(filepath.Join(dir, "testutil", "doc.go")); err == nil {
			return dir, nil
		}
		if dir == filepath.Dir(dir) {
			return "", errors.New("run this inside a checkout of consul-join")
		}
	}
}

// Read once at start-up, because tests change directory.
var startDir, errStartDir = os.Getwd()
