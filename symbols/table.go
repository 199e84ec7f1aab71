// Package symbols names addresses: compiled Java methods, ELF functions and kernel functions.
package symbols

import (
	"slices"
	"sort"
	"sync"
	"time"

	"jtop/internal/profile"
)

// Limits on what the agent may report. The table forgets the oldest records first.
const (
	maxTableBytes = 12 << 20
	maxCodeBytes  = 16 << 20
	recordBytes   = 200
	bucketShift   = 16
)

// Line says that the code that leads up to an offset from Start is of a source line.
type Line struct {
	Offset uint32
	Line   int32
}

// Compiled is a compiled method or a stub, as the agent reported it. Times are on the monotonic clock.
type Compiled struct {
	Start, End uint64
	Method     profile.Method
	Lines      []Line // by offset
	Loaded     time.Duration
	unloaded   time.Duration // 0 while it lives
}

// LineAt returns the source line of an address, or 0.
func (c *Compiled) LineAt(pc uint64) int32 {
	i := sort.Search(len(c.Lines), func(i int) bool { return c.Start+uint64(c.Lines[i].Offset) > pc })
	if i == len(c.Lines) {
		return 0
	}
	return c.Lines[i].Line
}

func (c *Compiled) bytes() int {
	return recordBytes + 8*len(c.Lines) + len(c.Method.Name) + len(c.Method.Descriptor)
}

// Table holds the code that the agent reported, with its lifetime. It names what the JVM's memory cannot:
// stubs in a stripped JVM, code that has been freed, and all code of a JVM whose layout is unknown.
// Its zero value is empty, and it is safe for concurrent use.
type Table struct {
	mu      sync.Mutex
	records []*Compiled // oldest first
	buckets map[uint64][]*Compiled
	bytes   int
}

// Load adds a method. It ends the life of any whose addresses it takes.
func (t *Table) Load(code Compiled) {
	if code.End <= code.Start || code.End-code.Start > maxCodeBytes {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.buckets == nil {
		t.buckets = map[uint64][]*Compiled{}
	}
	for bucket := code.Start >> bucketShift; bucket <= (code.End-1)>>bucketShift; bucket++ {
		for _, old := range t.buckets[bucket] {
			// Stubs nest, and are never freed.
			if old.Method.Origin == profile.Java && old.unloaded == 0 && old.Start < code.End && code.Start < old.End {
				old.unloaded = code.Loaded
			}
		}
		t.buckets[bucket] = append(t.buckets[bucket], &code)
		t.bytes += 8
	}
	t.records = append(t.records, &code)
	for t.bytes += code.bytes(); t.bytes > maxTableBytes; {
		t.dropOldest()
	}
}

func (t *Table) dropOldest() {
	code := t.records[0]
	t.records[0], t.records = nil, t.records[1:]
	t.bytes -= code.bytes()
	for bucket := code.Start >> bucketShift; bucket <= (code.End-1)>>bucketShift; bucket++ {
		t.bytes -= 8
		t.buckets[bucket] = slices.Delete(t.buckets[bucket], 0, 1)
		if len(t.buckets[bucket]) == 0 {
			delete(t.buckets, bucket)
		}
	}
}

// Stub adds a routine that the JVM generated for itself.
func (t *Table) Stub(name string, start, end uint64) {
	t.Load(Compiled{Start: start, End: end, Method: profile.Method{Name: name, Origin: profile.Stub}})
}

// Unload ends the life of the oldest living method at start.
func (t *Table) Unload(start uint64, at time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, code := range t.buckets[start>>bucketShift] {
		if code.Start == start && code.unloaded == 0 {
			code.unloaded = at
			return
		}
	}
}

// At returns the smallest piece of code that lived at pc at the given time.
func (t *Table) At(pc uint64, at time.Duration) (found Compiled, ok bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, code := range t.buckets[pc>>bucketShift] {
		lives := code.Loaded <= at && (code.unloaded == 0 || at < code.unloaded)
		if lives && code.Start <= pc && pc < code.End && (!ok || code.End-code.Start <= found.End-found.Start) {
			found, ok = *code, true
		}
	}
	return found, ok
}

// Living returns the Java methods that have not been unloaded.
func (t *Table) Living() []Compiled {
	t.mu.Lock()
	defer t.mu.Unlock()
	var living []Compiled
	for _, code := range t.records {
		if code.unloaded == 0 && code.Method.Origin == profile.Java {
			living = append(living, *code)
		}
	}
	return living
}
