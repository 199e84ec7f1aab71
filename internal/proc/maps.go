package proc

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
)

// Mapping is one line of /proc/PID/maps.
type Mapping struct {
	Start, End uint64
	Offset     uint64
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
		Start: start, End: end, Offset: offset, Inode: inode,
		Executable: strings.Contains(words[1], "x"),
		Path:       strings.TrimSuffix(strings.TrimLeft(words[5], " "), " (deleted)"),
	}, errors.Join(startErr, endErr, offsetErr, inodeErr) == nil
}

// OpenMapped opens the very file behind a mapping, even if it has been deleted or replaced. It follows
// no path that the target controls, and opens nothing but a regular file.
func (p *Process) OpenMapped(mapping Mapping) (*os.File, error) {
	link := p.Path(fmt.Sprintf("map_files/%x-%x", mapping.Start, mapping.End))
	return openRegular(link)
}
