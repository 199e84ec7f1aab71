package proc

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Mapping is one line of /proc/PID/maps.
type Mapping struct {
	Start, End uint64
	Offset     uint64
	Device     string // major:minor, in hexadecimal
	Inode      uint64
	Executable bool
	Path       string // without " (deleted)"; [vdso] and the like for the kernel's own
}

// NamedMappings lists the mappings that have a path or a name, by address.
func (p *Process) NamedMappings() ([]Mapping, error) {
	file, err := os.Open(p.Path("maps"))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return parseMaps(file)
}

func parseMaps(text io.Reader) ([]Mapping, error) {
	var mappings []Mapping
	lines := bufio.NewScanner(text)
	for lines.Scan() {
		if mapping, ok := parseMapping(lines.Text()); ok && mapping.Path != "" {
			mappings = append(mappings, mapping)
		}
	}
	return mappings, lines.Err()
}

func parseMapping(line string) (Mapping, bool) {
	words := strings.SplitN(line, " ", 6)
	if len(words) < 6 {
		return Mapping{}, false
	}
	from, to, _ := strings.Cut(words[0], "-")
	start, startErr := strconv.ParseUint(from, 16, 64)
	end, endErr := strconv.ParseUint(to, 16, 64)
	offset, offsetErr := strconv.ParseUint(words[2], 16, 64)
	inode, inodeErr := strconv.ParseUint(words[4], 10, 64)
	return Mapping{
		Start: start, End: end, Offset: offset, Device: words[3], Inode: inode,
		Executable: strings.Contains(words[1], "x"),
		Path:       strings.TrimSuffix(strings.TrimLeft(words[5], " "), " (deleted)"),
	}, errors.Join(startErr, endErr, offsetErr, inodeErr) == nil
}

// OpenMapped opens the very file behind a mapping, and nothing but a regular file. With CAP_CHECKPOINT_RESTORE that
// works even if it has been deleted or replaced. Without, the file must still be at its path in the process's root.
func (p *Process) OpenMapped(mapping Mapping) (*os.File, error) {
	file, err := OpenRegular(p.Path(fmt.Sprintf("map_files/%x-%x", mapping.Start, mapping.End)))
	if !errors.Is(err, fs.ErrPermission) {
		return file, err
	}
	return p.openByPath(mapping)
}

func (p *Process) openByPath(mapping Mapping) (*os.File, error) {
	file, err := p.OpenInRoot(mapping.Path)
	if err == nil && !isBehind(file, mapping) {
		file.Close()
		return nil, fmt.Errorf("%s has been replaced since it was loaded", mapping.Path)
	}
	return file, err
}

// isBehind maps the file to compare it, since on overlayfs and btrfs stat gives other numbers than a mapping shows.
func isBehind(file *os.File, mapping Mapping) bool {
	page, err := unix.Mmap(int(file.Fd()), 0, 1, unix.PROT_NONE, unix.MAP_PRIVATE)
	if err != nil {
		return false
	}
	defer func() { _ = unix.Munmap(page) }()
	own, _ := (&Process{PID: os.Getpid()}).NamedMappings()
	start := uint64(uintptr(unsafe.Pointer(unsafe.SliceData(page))))
	return slices.ContainsFunc(own, func(m Mapping) bool {
		return m.Start == start && m.Device == mapping.Device && m.Inode == mapping.Inode
	})
}
