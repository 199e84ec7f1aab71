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

// The pages that AnonymousIn looks at: all of a range up to 256 MiB, and as many of a larger one.
const (
	pageBytes   = 4096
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
	buffer := make([]byte, pageBytes)
	for _, r := range ranges {
		pages := r.Size / pageBytes
		stride, window := uint64(len(buffer)/8), uint64(len(buffer)/8)
		if pages > windowPages*maxWindows {
			stride, window = pages/maxWindows+1, windowPages
		}
		for page := uint64(0); page < pages; page += stride {
			stands := min(stride, pages-page)
			entries := buffer[:8*min(window, stands)]
			if _, err := pagemap.ReadAt(entries, int64(r.Start/pageBytes+page)*8); err != nil {
				return 0, err
			}
			total += anonymousShare(entries) * float64(stands)
		}
	}
	return int64(total) * pageBytes, nil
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
