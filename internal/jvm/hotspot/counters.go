package hotspot

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"time"

	"jtop/internal/jvm/proc"
)

// ErrNoCounters means that the JVM keeps no performance counters.
var ErrNoCounters = errors.New("the JVM runs with -XX:-UsePerfData")

// The hsperfdata format, version 2, which every JDK writes.
const (
	counterMagic       = "\xca\xfe\xc0\xc0"
	counterHeaderBytes = 32
	counterEntryBytes  = 20
	maxCounterBytes    = 2 << 20 // the most that PerfDataMemorySize allows
)

// counters are a copy of the JVM's performance counters, which jstat reads from a file. They are taken
// from memory, so -XX:+PerfDisableSharedMem does not hide them. Nil counters have no entries.
type counters struct {
	address uint64
	data    []byte
	entries map[string]counterEntry
}

// counterEntry is where a value lies in the copy.
type counterEntry struct{ from, to int }

func (vm *VM) counters() (*counters, error) {
	if on, known := vm.BoolFlag("UsePerfData"); known && !on {
		return nil, ErrNoCounters
	}
	r := vm.reader()
	start := r.static(vm.structs.field("PerfMemory::_start"))
	top := r.static(vm.structs.field("PerfMemory::_top"))
	if r.err == nil && (start == 0 || top <= start+counterHeaderBytes) {
		return nil, ErrStarting
	}
	data := r.bytes(start, top-start, maxCounterBytes)
	if r.err != nil {
		return nil, fmt.Errorf("read the JVM's counters: %w", r.err)
	}
	return &counters{address: start, data: data, entries: indexCounters(data)}, nil
}

// indexCounters stops at the first entry that makes no sense, as the JVM may be adding it.
func indexCounters(data []byte) map[string]counterEntry {
	entries := map[string]counterEntry{}
	if len(data) < counterHeaderBytes || string(data[:4]) != counterMagic {
		return entries
	}
	word := func(at int) int { return int(binary.LittleEndian.Uint32(data[at:])) }
	for at := word(24); at+counterEntryBytes <= len(data); at += word(at) {
		length, nameAt, size, valueAt := word(at), word(at+4), word(at+8), word(at+16)
		if size == 0 {
			size = 8
		}
		if length < counterEntryBytes || at+length > len(data) || nameAt > valueAt || valueAt+size > length {
			break
		}
		name, _, _ := bytes.Cut(data[at+nameAt:at+valueAt], []byte{0})
		entries[string(name)] = counterEntry{from: at + valueAt, to: at + valueAt + size}
	}
	return entries
}

// refresh reads the values of the known counters again, with one system call.
func (c *counters) refresh(r *reader) {
	if c != nil {
		r.fill(c.address, c.data)
	}
}

func (c *counters) value(name string) []byte {
	if c == nil {
		return nil
	}
	entry := c.entries[name]
	return c.data[entry.from:entry.to]
}

func (c *counters) has(name string) bool { return len(c.value(name)) > 0 }

// number gives 0 for a counter that the JVM lacks.
func (c *counters) number(name string) int64 {
	value := c.value(name)
	if len(value) != 8 {
		return 0
	}
	return int64(binary.LittleEndian.Uint64(value))
}

// duration reads a count of ticks, which on Linux are nanoseconds from JDK 8 on.
func (c *counters) duration(name string) time.Duration { return time.Duration(c.number(name)) }

func (c *counters) text(name string) string {
	text, _, _ := bytes.Cut(c.value(name), []byte{0})
	return string(text[:min(len(text), maxNameBytes)])
}

// CounterAddress returns where the JVM keeps a 64-bit counter, such as java.cls.unloadedClasses.
func (vm *VM) CounterAddress(name string) (uint64, error) {
	counters, err := vm.counters()
	if err != nil {
		return 0, err
	}
	if !counters.has(name) {
		return 0, &MissingError{Names: []string{name}}
	}
	return counters.address + uint64(counters.entries[name].from), nil
}

// Started returns when the JVM was created or, if it does not say, when its process was.
func (vm *VM) Started(process *proc.Process) time.Time {
	counters, _ := vm.counters()
	if millis := counters.number("sun.rt.createVmBeginTime"); millis > 0 && millis <= time.Now().UnixMilli() {
		return time.UnixMilli(millis)
	}
	return process.Started()
}
