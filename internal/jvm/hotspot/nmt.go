package hotspot

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"

	"jtop/internal/profile"
)

const maxNMTCategories = 100

var nmtCategory = regexp.MustCompile(`(?m)^-\s+(\S.{0,60}?) \(reserved=\d+KB, committed=(\d{1,12})KB`)

// TracksNativeMemory reports whether the JVM runs with -XX:NativeMemoryTracking.
func (vm *VM) TracksNativeMemory() bool {
	level := vm.TextFlag("NativeMemoryTracking")
	return level == "summary" || level == "detail"
}

// ParseNMT returns the committed bytes of each category in the answer to VM.native_memory, the largest first.
func ParseNMT(answer string) (categories []profile.ResidentPart) {
	for _, match := range nmtCategory.FindAllStringSubmatch(answer, maxNMTCategories) {
		kib, _ := strconv.ParseInt(match[2], 10, 64) // the pattern has checked it
		categories = append(categories, profile.ResidentPart{Name: match[1], Bytes: kib << 10})
	}
	slices.SortStableFunc(categories, func(a, b profile.ResidentPart) int { return cmp.Compare(b.Bytes, a.Bytes) })
	return categories
}
