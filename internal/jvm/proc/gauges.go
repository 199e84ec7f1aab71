package proc

import (
	"bytes"
	"io"
	"os"
	"sync"
)

// maxFileBytes bounds a file of the kernel's.
const maxFileBytes = 4 << 20

// gauges are the kernel's files that are read each second. They stay open, as opening costs more than reading.
// Nil gauges keep nothing.
type gauges struct {
	mu     sync.Mutex
	files  map[string]*os.File // nil once they are closed
	buffer bytes.Buffer
}

func (g *gauges) read(path string, open func(path string) (*os.File, error)) ([]byte, error) {
	if g == nil {
		g = &gauges{}
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	file, err := g.files[path], error(nil)
	if file == nil {
		file, err = open(path)
	}
	if err != nil {
		return nil, err
	}
	g.buffer.Reset()
	_, err = g.buffer.ReadFrom(io.NewSectionReader(file, 0, maxFileBytes))
	if err == nil && g.files != nil {
		g.files[path] = file
	} else {
		delete(g.files, path)
		file.Close()
	}
	return bytes.Clone(g.buffer.Bytes()), err
}

func (g *gauges) close() {
	if g == nil {
		return
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, file := range g.files {
		file.Close()
	}
	g.files = nil
}
