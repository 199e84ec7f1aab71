package proc

import (
	"encoding/binary"
	"os"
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
	status, err := os.ReadFile(p.Path("status"))
	size := func(key string) int64 { return keyedNumber(status, key) << 10 }
	return Resident{Anonymous: size("RssAnon:") + size("HugetlbPages:"), Files: size("RssFile:"), Shared: size("RssShmem:")}, err
}

// Range is a part of an address space.
type Range struct{ Start, Size uint64 }

var (
	pageBytes  = uint64(os.Getpagesize())
	blockPages = pageBytes / 8 // one page table
)

// AnonymousIn looks at all of a range of up to 65,536 pages, and at as many pages of a larger one.
const (
	windowPages = 16
	maxWindows  = 4096
)

// AnonymousIn returns how much private memory is resident in the ranges; in a large one it takes a sample.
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
		stride, window := blockPages, blockPages
		if pages > windowPages*maxWindows {
			stride, window = (pages/(maxWindows*blockPages)+1)*blockPages, windowPages
		}
		// The kernel walks to the end of a page table however little is asked for, so a window ends there.
		for from := first; from < first+pages; {
			to := min((from/stride+1)*stride, first+pages)
			count := min(window, to-from)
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
