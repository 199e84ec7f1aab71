package proc

import (
	"encoding/binary"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// Resident is a process's memory in RAM, in bytes.
type Resident struct {
	Anonymous int64 // with explicit huge pages, which the kernel leaves out of RSS
	Files     int64
	Shared    int64
}

// Total is the resident set size.
func (r Resident) Total() int64 { return r.Anonymous + r.Files + r.Shared }

// Resident reads the kernel's running totals, which costs the process nothing.
func (p *Process) Resident() (Resident, error) {
	status, err := p.gauges.read(p.Path("status"), os.Open)
	size := func(key string) int64 { return keyedNumber(status, key) << 10 }
	return Resident{Anonymous: size("RssAnon:") + size("HugetlbPages:"), Files: size("RssFile:"), Shared: size("RssShmem:")}, err
}

// MemoryFileBytes returns the RAM of a file that the process made with memfd_create as it started.
func (p *Process) MemoryFileBytes(name string) (bytes int64, found bool) {
	const firstDescriptors = 64
	for fd := range firstDescriptors {
		path := p.Path("fd/" + strconv.Itoa(fd))
		var file unix.Stat_t
		if link, _ := os.Readlink(path); strings.HasPrefix(link, "/memfd:"+name) && unix.Stat(path, &file) == nil {
			return file.Blocks * 512, true
		}
	}
	return 0, false
}

// Range is a part of an address space.
type Range struct{ Start, Size uint64 }

var (
	pageBytes  = uint64(os.Getpagesize())
	blockPages = pageBytes / 8 // one page table
)

// maxBlocks are 32 GiB, and take some tens of milliseconds to read.
const maxBlocks = 16 << 10

// AnonymousIn returns how much private memory is resident in the ranges; in a vast one it takes a sample.
// It reads pagemap, because smaps would hold the process's mmap lock for a whole heap at a time.
func (p *Process) AnonymousIn(ranges ...Range) (int64, error) {
	pagemap, err := os.Open(p.Path("pagemap"))
	if err != nil {
		return 0, err
	}
	defer pagemap.Close()
	var total float64
	buffer := make([]byte, 8*blockPages)
	for _, r := range ranges {
		first, pages := r.Start/pageBytes, r.Size/pageBytes
		// A sample is of whole blocks, an odd number apart. A heap's regions are a power of two, and end in unused pages.
		stride := ((pages/(maxBlocks*blockPages+1) + 1) | 1) * blockPages
		for from := first; from < first+pages; {
			to := min(from+stride, first+pages)
			count := min(blockPages, to-from)
			if _, err := pagemap.ReadAt(buffer[:8*count], int64(to-count)*8); err != nil {
				return 0, err
			}
			total += anonymousShare(buffer[:8*count]) * float64(to-from)
			from = to
		}
	}
	return int64(total) * int64(pageBytes), nil
}

func anonymousShare(entries []byte) float64 {
	const present, fileOrShared = 1 << 63, 1 << 61
	count := 0
	for at := 0; at < len(entries); at += 8 {
		if binary.LittleEndian.Uint64(entries[at:])&(present|fileOrShared) == present {
			count++
		}
	}
	return float64(count) / float64(len(entries)/8)
}
