package cli

import (
	"archive/zip"
	"bytes"
	"compress/gzip"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"jtop/internal/format"
	"jtop/internal/testing/testjvm"
)

func TestNoFileHoldsASecret(t *testing.T) {
	jvm := testjvm.Start(t, testjvm.Newest(t), testjvm.Program{
		Main: "Telltale", Args: []string{"-u", "bob", "-p", "hunter2", "hunter2", "-phunter2"},
		Flags: []string{"-Xmx64m", "-Dinnocent=hunter2", "-Dcache=redis://hunter2@host", "-XX:OnError=tell hunter2"},
	})
	folder := t.TempDir()
	snapshot := filepath.Join(folder, "first.jtop")
	newJtopRun(t, "record", "-p", strconv.Itoa(jvm.PID), "-d", "2s", "-o", snapshot).start().end(0)
	for _, kind := range format.Formats {
		path := filepath.Join(folder, "out"+kind.Extensions[0])
		newJtopRun(t, "convert", snapshot, "--threads", "-o", path).start().end(0)
		content := unpacked(t, path)
		if bytes.Contains(content, []byte("hunter2")) || !bytes.Contains(content, []byte("api.example")) {
			t.Errorf("the format %s has the secret, or not the thread", kind.Name)
		}
	}
	if content := unpacked(t, snapshot); bytes.Contains(content, []byte("hunter2")) || !bytes.Contains(content, []byte("-Xmx64m")) {
		t.Error("the snapshot has the secret, or not the harmless option")
	}
	if listed := newJtopRun(t, "threads", "-p", strconv.Itoa(jvm.PID), "--json").start().end(0).stdout.Bytes(); bytes.Contains(listed, []byte("hunter2")) {
		t.Error("the list of threads has the secret")
	}
}

func unpacked(t *testing.T, path string) []byte {
	content, err := os.ReadFile(path)
	demand(t, err)
	var parts []io.Reader
	if archive, err := zip.NewReader(bytes.NewReader(content), int64(len(content))); err == nil {
		for _, entry := range archive.File {
			part, err := entry.Open()
			demand(t, err)
			parts = append(parts, part)
		}
	} else if packed, err := gzip.NewReader(bytes.NewReader(content)); err == nil {
		parts = append(parts, packed)
	}
	inside, err := io.ReadAll(io.MultiReader(parts...))
	demand(t, err)
	return append(content, inside...)
}
