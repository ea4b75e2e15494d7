package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"errors"
	"io/fs"
	"os"
	"time"
)

const (
	plain      fs.FileMode = 0o644
	executable fs.FileMode = 0o755
)

// file is held in memory, so that no owner, time or umask of the builder's clings to it.
type file struct {
	name    string // with forward slashes
	content []byte
	mode    fs.FileMode
}

func writeTar(path, top string, files []file, date time.Time) error {
	var archive bytes.Buffer
	w := tar.NewWriter(&archive)
	for _, f := range files {
		header := &tar.Header{Name: top + "/" + f.name, Size: int64(len(f.content)), Mode: int64(f.mode), ModTime: date}
		if err := w.WriteHeader(header); err != nil {
			return err
		}
		if _, err := w.Write(f.content); err != nil {
			return err
		}
	}
	if err := w.Close(); err != nil {
		return err
	}
	compressed, err := compress(archive.Bytes())
	if err != nil {
		return err
	}
	return os.WriteFile(path, compressed, plain)
}

func writeZip(path, top string, files []file, date time.Time) error {
	var archive bytes.Buffer
	w := zip.NewWriter(&archive)
	for _, f := range files {
		header := &zip.FileHeader{Name: top + "/" + f.name, Method: zip.Deflate, Modified: date}
		header.SetMode(f.mode)
		entry, err := w.CreateHeader(header)
		if err != nil {
			return err
		}
		if _, err := entry.Write(f.content); err != nil {
			return err
		}
	}
	if err := w.Close(); err != nil {
		return err
	}
	return os.WriteFile(path, archive.Bytes(), plain)
}

func compress(content []byte) ([]byte, error) {
	var compressed bytes.Buffer
	w := gzip.NewWriter(&compressed)
	_, err := w.Write(content)
	err = errors.Join(err, w.Close())
	return compressed.Bytes(), err
}
