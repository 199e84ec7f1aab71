// Package hprof reads a heap dump, and finds out what keeps its objects alive.
//
// A dump may be larger than the memory. It is mapped and read in order, and every table that grows with the
// number of objects lies in a mapped file, which the kernel can page out. Nothing in the file is trusted.
package hprof

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// Object names an object of a dump. Objects count from 1, in the order of their addresses.
type Object uint32

// Root stands above the GC roots, and so retains all that is alive.
const Root Object = 0

// Dump is an analysed heap dump. It is safe for concurrent use until it is closed.
type Dump struct {
	Summary
	Suspects []Suspect    // the largest first
	Classes  []ClassTotal // the one that retains most first

	scratch scratch
	data    []byte // the file, unpacked
	idBytes int

	classes
	roots
	addresses addressIndex
	graph
	routes
	tree
}

// Summary describes a whole dump.
type Summary struct {
	Time time.Time `json:"time"`
	// Truncated means that a part of the file is missing or damaged. A note says which.
	Truncated bool     `json:"truncated"`
	Notes     []string `json:"notes,omitempty"`
	Alive     Amount   `json:"alive"`
	// WeaklyHeld is what can be reached only through a soft, weak, phantom or finalizer reference.
	WeaklyHeld  Amount `json:"weakly_held"`
	Unreachable Amount `json:"unreachable"`
}

// Amount is some objects, and the bytes that they take themselves.
type Amount struct {
	Objects int64 `json:"objects"`
	Bytes   int64 `json:"bytes"`
}

func (a *Amount) add(bytes int64) { a.Objects, a.Bytes = a.Objects+1, a.Bytes+bytes }

// Open reads and analyses a dump, which may be gzipped. It tells progress how far it is, a few times a second.
func Open(ctx context.Context, path string, progress func(string)) (*Dump, error) {
	file, err := os.OpenFile(path, os.O_RDONLY|unix.O_NONBLOCK, 0) // a pipe must not make this wait
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return read(ctx, file, progress)
}

// OpenUnnamed analyses the dump that write puts in a file without a name.
func OpenUnnamed(ctx context.Context, progress func(string), write func(*os.File) error) (*Dump, error) {
	file, err := scratchFile()
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if err := write(file); err != nil {
		return nil, err
	}
	return read(ctx, file, progress)
}

func read(ctx context.Context, file *os.File, progress func(string)) (*Dump, error) {
	d, j := &Dump{}, startJob(ctx, progress)
	defer j.end()
	switch err := j.together(func() error { return d.analyse(j, file) }); {
	case err == nil:
		return d, nil
	case ctx.Err() != nil:
		d.Close()
		return nil, errors.New("the analysis was interrupted")
	default:
		d.Close()
		return nil, fmt.Errorf("%s: %w", file.Name(), err)
	}
}

func (d *Dump) analyse(j *job, file *os.File) error {
	found, err := d.readFile(j, file)
	if err != nil {
		return err
	}
	if err := d.buildGraph(j, found); err != nil {
		return err
	}
	d.findSizes()
	routes, tree := func() error { return d.findRoutes(j) }, func() error { return d.buildTree(j) }
	if d.Truncated { // the search for routes finds the roots that are missing
		if err = routes(); err == nil {
			err = tree()
		}
	} else {
		err = j.together(routes, tree)
	}
	if err != nil {
		return err
	}
	j.begin("looking for suspects", 0)
	return j.together(
		func() error { d.Suspects = d.findSuspects(); d.noteFinalizer(); d.sumTheRest(); return nil },
		func() error { d.sumClasses(); return nil },
	)
}

// Close frees the dump and its indexes.
func (d *Dump) Close() { d.scratch.close() }

// incomplete records the first reason why objects are missing.
func (d *Dump) incomplete(format string, args ...any) {
	if !d.Truncated {
		d.Truncated = true
		d.Notes = append(d.Notes, fmt.Sprintf(format, args...)+
			" The figures cover the objects that could be read, and some of their holders may be missing.")
	}
}
