package hprof

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"

	"jtop/internal/analysis/inspect"
)

// sample has a list of 20 arrays under a static field, a thread with a local variable, and a weak reference.
func sample() *writer {
	const (
		thread      = 1000
		threadClass = 48
		local       = 1008
		weak        = 1016
	)
	w := newWriter(8)
	w.basicClasses(static{"list", firstObject}, static{"weak", weak})
	w.class(threadClass, "java/lang/Thread", 0, nil, "name")
	w.newSegment()
	var items []uint64
	for i := range uint64(20) {
		items = append(items, firstObject+128*(i+1))
	}
	w.array(firstObject, arrayClass, items...)
	for _, item := range items {
		// Stored as it is, this looks like the start of a gzip member.
		w.byteArray(item, append([]byte{0x1f, 0x8b, 8}, make([]byte, 45)...))
	}
	w.instance(thread, threadClass, 0)
	w.instance(local, nodeClass, 0, 0)
	w.instance(weak, weakClass, 0, local, 0)
	w.add(byte(tagThread), uint64(thread), uint32(1), uint32(1), byte(tagJavaLocal), uint64(local), uint32(1), uint32(0))
	frame := w.encode(nil, uint64(7), w.name("run"), w.name("()V"), w.name("Node.java"), uint32(nodeClass), uint32(12))
	w.records = w.record(w.record(w.records, tagFrame, frame), tagTrace, w.encode(nil, uint32(1), uint32(1), uint32(1), uint64(7)))
	return w
}

// zip writes one member for each piece of a size, as the JVM does if it names a comment.
func zip(plain []byte, size, level int, comment string) []byte {
	var packed bytes.Buffer
	for piece := range slices.Chunk(plain, size) {
		member, _ := gzip.NewWriterLevel(&packed, level)
		member.Comment, comment = comment, ""
		_, _ = member.Write(piece)
		member.Close()
	}
	return packed.Bytes()
}

const jvmComment = "HPROF BLOCKSIZE=1048576"

func TestGzipReadsLikePlain(t *testing.T) {
	plain := sample().bytes()
	want := mustOpen(t, plain).Report()
	if title := want.Suspects[0].Title; want.Truncated || title != "Holder.list holds 1.34 KiB in 20 byte[]" {
		t.Fatalf("the first suspect is %q; notes: %q", title, want.Notes)
	}
	for name, packed := range map[string][]byte{
		"one stream":    zip(plain, len(plain), gzip.BestSpeed, ""),
		"members":       zip(plain, 50, gzip.BestCompression, jvmComment),
		"false members": zip(plain, 300, gzip.NoCompression, jvmComment),
		"padded":        append(zip(plain, 300, gzip.BestSpeed, jvmComment), make([]byte, 512)...),
	} {
		if diff := cmp.Diff(want, mustOpen(t, packed).Report()); diff != "" {
			t.Errorf("%s (-plain +gzip):\n%s", name, diff)
		}
	}
	damaged := zip(plain, len(plain), gzip.NoCompression, "")
	damaged[bytes.LastIndex(damaged, make([]byte, 40))] = 1
	if d := mustOpen(t, damaged); !d.Truncated || !strings.Contains(d.Notes[0], "checksum") {
		t.Errorf("a wrong checksum gives the notes %q", d.Notes)
	}
}

func TestTruncatedDumpGivesWhatItHas(t *testing.T) {
	open, plain := opener(t), sample().bytes()
	for _, whole := range [][]byte{plain, zip(plain, 400, gzip.BestSpeed, jvmComment)} {
		var objects int64
		for length := 0; length < len(whole); length += 13 {
			d, err := open(whole[:length])
			if err != nil && objects == 0 {
				continue
			} else if err != nil {
				t.Fatalf("%d bytes: %v, though fewer gave %d objects", length, err, objects)
			}
			got := d.Alive.Objects + d.WeaklyHeld.Objects
			if !d.Truncated || len(d.Notes) == 0 || got < objects || d.Unreachable.Objects > 0 {
				t.Fatalf("%d bytes give %+v, and fewer gave %d objects", length, d.Summary, objects)
			}
			objects = got
			d.Close()
		}
		if objects < 25 {
			t.Errorf("nearly the whole file gives %d objects of 30", objects)
		}
	}
}

func TestSegmentWithoutItsLength(t *testing.T) {
	w := sample()
	killed := append(w.record(w.records, tagSegment, nil), slices.Concat(w.segments...)...)
	if d := mustOpen(t, killed); !d.Truncated || d.Alive.Objects != 30 {
		t.Errorf("got %+v, want all 30 objects of a truncated dump", d.Summary)
	}
}

func TestBadFilesSayWhy(t *testing.T) {
	header := newWriter(8).records
	scattered := newWriter(8)
	for i := range uint64(50_000) {
		scattered.byteArray(i<<32+1, nil)
	}
	for want, data := range map[string][]byte{
		"is empty":                nil,
		"not a heap dump":         []byte("main;run 12\nmain;run;work 30\nmain;idle 4\n"),
		"begins with":             zip(make([]byte, 100), 100, gzip.BestSpeed, ""),
		"addresses of 3 bytes":    newWriter(3).records,
		"before its first object": header,
		"has no objects":          newWriter(8).bytes(),
		"scattered":               scattered.bytes(),
		// 64 GiB of zeros are not unpacked.
		"damaged before": append(zip(header, 100, gzip.BestSpeed, ""), bytes.Repeat(zip(make([]byte, 4<<20), 4<<20, gzip.BestCompression, ""), 16<<10)...),
	} {
		if _, err := opener(t)(data); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
	pipe := filepath.Join(t.TempDir(), "pipe")
	if err := syscall.Mkfifo(pipe, 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := Open(t.Context(), pipe, func(string) {}); IsDump(pipe) || err == nil || !strings.Contains(err.Error(), "not a file") {
		t.Errorf("a pipe gives %v", err)
	}
}

func TestNothingStaysBehind(t *testing.T) {
	folder := t.TempDir()
	t.Setenv("TMPDIR", folder)
	write := func(to *os.File) error {
		_, err := to.Write(zip(sample().bytes(), 500, gzip.BestSpeed, ""))
		return err
	}
	d, err := OpenUnnamed(t.Context(), func(string) {}, write)
	if left, _ := os.ReadDir(folder); err != nil || len(left) > 0 {
		t.Fatalf("error %v, and the folder has %v while the dump is open", err, left)
	}
	d.Close()
	ended, end := context.WithCancel(t.Context())
	end()
	if _, err := OpenUnnamed(ended, func(string) {}, write); err == nil || !strings.Contains(err.Error(), "interrupted") {
		t.Errorf("after Ctrl-C, got %v", err)
	}
	if mappings, _ := os.ReadFile("/proc/self/maps"); bytes.Contains(mappings, []byte(folder)) {
		t.Errorf("files are still mapped:\n%s", mappings)
	}
	t.Setenv("TMPDIR", filepath.Join(folder, "none"))
	if _, err := OpenUnnamed(t.Context(), func(string) {}, write); err == nil || !strings.Contains(err.Error(), "set TMPDIR") {
		t.Errorf("without a folder for indexes, got %v", err)
	}
}

// explore asks a dump all that the browser can.
func explore(fail func(string, ...any), d *Dump) {
	defer d.Close()
	if _, err := json.Marshal(d.Report()); err != nil || d.Report().WriteText(io.Discard) != nil {
		fail("the report cannot be written: %v", err)
	}
	var own int64
	for _, c := range d.Classes {
		own += c.Bytes
		d.Holders(c.Name)
		d.Instances(c.Name, 2)
	}
	if own != d.Alive.Bytes {
		fail("the classes have %d bytes, and the root retains %d", own, d.Alive.Bytes)
	}
	for _, o := range d.objects[rootNode:] {
		children, _ := d.Children(o, 3)
		d.References(o, children)
		if o == Root {
			continue
		}
		if len(d.Path(o)) == 0 {
			fail("%s is alive without a path", d.Describe(o))
		}
		if node, err := d.Inspect(o)(nil, inspect.Limits{Depth: 3, Width: 5}); err == nil {
			_ = node.WriteText(io.Discard, d.Describe(o))
		}
	}
}

func TestDamagedDumps(t *testing.T) {
	open, whole := opener(t), sample().bytes()
	random, opened := rand.New(rand.NewPCG(1, 2)), 0
	for round := range 1500 {
		data := slices.Clone(whole)
		for range 1 + random.IntN(6) {
			switch at := data[random.IntN(len(data)-8):]; random.IntN(3) {
			case 0:
				at[0] = byte(random.Uint32())
			case 1:
				binary.BigEndian.PutUint32(at, []uint32{0, 8, 32, 1 << 20, 1<<31 - 1, 1<<32 - 1}[random.IntN(6)])
			default:
				copy(at[:8], data[random.IntN(len(data)):])
			}
		}
		if d, err := open(data); err == nil {
			opened++
			explore(func(format string, args ...any) { t.Fatalf("round %d: %s", round, fmt.Sprintf(format, args...)) }, d)
		}
	}
	if opened < 750 {
		t.Errorf("only %d damaged dumps gave anything", opened)
	}
}

func FuzzOpen(f *testing.F) {
	f.Add(sample().bytes())
	f.Add(zip(sample().bytes(), 700, gzip.NoCompression, jvmComment))
	f.Fuzz(func(t *testing.T, data []byte) {
		if d, err := opener(t)(data); err == nil {
			explore(t.Fatalf, d)
		}
	})
}
