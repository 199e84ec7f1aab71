package symbols

import (
	"cmp"
	"debug/elf"
	"encoding/binary"
	"slices"
	"strings"
)

// maxLinks bounds the slots that are read, in all libraries together, to name one library's picks.
const maxLinks = 1 << 15

// pickedName names a function that the library picked for this processor when it was loaded, as glibc does for
// memcpy. Only the function that picks is exported. start is an address of the file.
func (l *Library) pickedName(start uint64) string {
	if l.picks == nil {
		l.picks = l.findPicks()
	}
	if name := l.picks[start]; name != "" || l.Image().Machine != elf.EM_X86_64 {
		return name
	}
	// Some picks handle the short cases alone, and jump into the body of the variant after them.
	const reach = 256
	for entry := start - 1; entry < start && start-entry < reach; entry-- {
		if name := l.picks[entry]; name != "" && l.jumpsInto(entry, start) {
			return name
		}
	}
	return ""
}

// jumpsInto reports whether the x86 code at entry begins with a far conditional jump to shortly after start.
func (l *Library) jumpsInto(entry, start uint64) bool {
	const jumpBytes, body = 6, 512
	var code [48]byte
	if l.owner.process.Read(l.Image().Bias+entry, code[:]) != nil {
		return false
	}
	for i := range min(len(code), int(start-entry)) - jumpBytes {
		target := entry + uint64(i+jumpBytes) + uint64(int32(binary.LittleEndian.Uint32(code[i+2:])))
		if code[i] == 0x0f && code[i+1]&0xf0 == 0x80 && target-start < body {
			return true
		}
	}
	return false
}

// findPicks looks for what was picked in the slots through which the library and all others call it.
func (l *Library) findPicks() map[uint64]string {
	picks, byResolver, resolvers := map[uint64]string{}, map[uint64]string{}, map[string]uint64{}
	if exports, err := l.Image().Exports(); err == nil {
		for name, symbol := range exports {
			if elf.ST_TYPE(symbol.Info) == elf.STT_GNU_IFUNC && len(resolvers) < maxLinks/8 {
				resolvers[string(name)], byResolver[symbol.Value] = symbol.Value, betterName(byResolver[symbol.Value], readable(name))
			}
		}
	}
	if len(resolvers) == 0 {
		return picks
	}
	callers, links := []*Library{l}, 0
	for _, code := range l.owner.code {
		if !slices.Contains(callers, code.library) {
			callers = append(callers, code.library)
		}
	}
	for _, caller := range callers {
		for link := range caller.Image().Links() {
			links++
			if links > maxLinks {
				return picks
			}
			if l.owner.At(link.Target) != l || link.Resolver != 0 && caller != l {
				continue
			}
			if name, start := byResolver[cmp.Or(link.Resolver, resolvers[link.Name()])], link.Target-l.Image().Bias; name != "" {
				picks[start] = betterName(picks[start], name)
			}
		}
	}
	return picks
}

// betterName chooses between two names of one function. memcpy comes before memmove.
func betterName(a, b string) string {
	rank := func(name string) int {
		switch {
		case name == "":
			return 2
		case strings.HasPrefix(name, "_") || slices.Contains([]string{"bcmp", "bcopy", "index", "rindex"}, name):
			return 1
		}
		return 0
	}
	if cmp.Or(rank(a)-rank(b), strings.Compare(a, b)) < 0 {
		return a
	}
	return b
}
