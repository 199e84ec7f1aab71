package proc

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"errors"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"
)

func openSelf(t *testing.T) *Process {
	t.Helper()
	process, err := Open(os.Getpid())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { process.Close() })
	return process
}

func addressOf(data []byte) uint64 { return uint64(uintptr(unsafe.Pointer(&data[0]))) }

// twoPages maps a readable page before one that is not.
func twoPages(t *testing.T) []byte {
	pages, err := unix.Mmap(-1, 0, 8192, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	if err != nil || unix.Mprotect(pages[4096:], unix.PROT_NONE) != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = unix.Munmap(pages) })
	for i := range 4096 {
		pages[i] = byte(i)
	}
	return pages
}

func TestReadManyGoesOnAfterABadSpan(t *testing.T) {
	self, base := openSelf(t), addressOf(twoPages(t))
	spans := make([]Span, 3*spansPerCall)
	for i := range spans {
		spans[i] = Span{Address: base + uint64(i), Into: make([]byte, 4)}
		if i%7 == 0 {
			spans[i].Address = base + 4094
		}
	}
	self.ReadMany(spans)
	for i, span := range spans {
		if span.OK != (i%7 != 0) || span.OK && span.Into[0] != byte(i) {
			t.Fatalf("span %d: %+v", i, span)
		}
	}
	if n := self.ReadPrefix(base+4000, make([]byte, 200)); n != 96 {
		t.Errorf("read a prefix of %d bytes", n)
	}
}

func TestCacheServesOldBytesUntilItForgets(t *testing.T) {
	pages := twoPages(t)
	cache, got := &Cache{Memory: openSelf(t)}, make([]byte, 8)
	read := func() byte {
		if err := cache.Read(addressOf(pages)+cacheLineBytes-4, got); err != nil {
			t.Fatal(err)
		}
		return got[5]
	}
	before := read()
	pages[cacheLineBytes+1] = 99
	stale := read()
	cache.Forget()
	if fresh := read(); before != 1 || stale != 1 || fresh != 99 {
		t.Errorf("got %d, %d, %d", before, stale, fresh)
	}
	if err := cache.Read(addressOf(pages)+4092, got); !errors.Is(err, ErrUnreadable) {
		t.Errorf("across the end: %v", err)
	}
}

func TestEndedProcessIsNeverSignalled(t *testing.T) {
	child := exec.Command("cat")
	input, _ := child.StdinPipe()
	if err := child.Start(); err != nil {
		t.Fatal(err)
	}
	process, err := Open(child.Process.Pid)
	if err != nil || process.Exited() {
		t.Fatal("open a running process:", err)
	}
	defer process.Close()
	input.Close()
	_ = child.Wait()
	if err := process.Signal(syscall.SIGQUIT); !process.Exited() || !errors.Is(err, ErrExited) {
		t.Errorf("exited %t, signal: %v", process.Exited(), err)
	}
}

func TestThreadIDNamesItsProcess(t *testing.T) {
	tasks, _ := os.ReadDir("/proc/self/task")
	tid, _ := strconv.Atoi(tasks[0].Name())
	if tid == os.Getpid() {
		tid, _ = strconv.Atoi(tasks[1].Name())
	}
	if _, err := Open(tid); err == nil || !strings.HasSuffix(err.Error(), "use -p "+strconv.Itoa(os.Getpid())) {
		t.Errorf("got %v", err)
	}
}

func TestForeignCodeIsNamed(t *testing.T) {
	pages := twoPages(t)
	header := elf.Header64{Machine: uint16(elf.EM_RISCV)}
	copy(header.Ident[:], elf.ELFMAG)
	if _, err := binary.Encode(pages[:4096], binary.LittleEndian, header); err != nil {
		t.Fatal(err)
	}
	if err := CheckMachine(openSelf(t), addressOf(pages)); err == nil || !strings.Contains(err.Error(), "RISCV") {
		t.Errorf("got %v", err)
	}
}

func TestMappingWithSpacesInADeletedPath(t *testing.T) {
	got, _ := parseMaps(strings.NewReader("1000-3000 r-xp 00002000 fd:01 77     /my apps/libjvm.so (deleted)\n4000-5000 rw-p 00000000 00:00 0 \n"))
	want := Mapping{Start: 0x1000, End: 0x3000, Offset: 0x2000, Device: "fd:01", Inode: 77, Executable: true, Path: "/my apps/libjvm.so"}
	if len(got) != 1 || got[0] != want {
		t.Errorf("got %+v", got)
	}
}

func FuzzStatusAndMaps(f *testing.F) {
	f.Add([]byte("Name:\tjava\nState:\tS\nTgid:\t7\nNStgid:\t7 1\nUid:\t0\nSigCgt:\t4\n"))
	f.Add([]byte("1000-3000 r-xp 00002000 fd:01 77 /lib.so\n- - - - - -\n"))
	f.Fuzz(func(t *testing.T, text []byte) {
		parseStatus(text)
		mappings, _ := parseMaps(bytes.NewReader(text))
		for _, mapping := range mappings {
			if mapping.Path == "" {
				t.Errorf("a mapping without a name: %+v", mapping)
			}
		}
	})
}

func TestAPinnedProcessEndsWithItsProgram(t *testing.T) {
	shell := exec.Command("sh", "-c", "echo; read go; exec cat")
	input, inErr := shell.StdinPipe()
	output, outErr := shell.StdoutPipe()
	if err := errors.Join(inErr, outErr, shell.Start()); err != nil {
		t.Fatal(err)
	}
	defer func() { input.Close(); _ = shell.Wait() }()
	process, err := Open(shell.Process.Pid)
	if err != nil {
		t.Fatal(err)
	}
	defer process.Close()

	_, _ = output.Read(make([]byte, 1))
	process.Pin()
	if process.Exited() {
		t.Fatal("the shell counts as gone")
	}
	_, _ = input.Write([]byte("\nfor cat"))
	if _, err := output.Read(make([]byte, 1)); err != nil || !process.Exited() {
		t.Errorf("the shell counts as there after its exec (%v)", err)
	}
}
