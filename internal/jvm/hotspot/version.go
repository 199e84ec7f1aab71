package hotspot

import (
	"fmt"
	"regexp"
	"strconv"
)

// Version is a JDK's version.
type Version struct {
	Major  int // 8, 11, 17
	Update int // 472 in 8u472, 10 in 21.0.10
}

func (v Version) String() string {
	if v.Major == 8 {
		return fmt.Sprintf("8u%d", v.Update)
	}
	return fmt.Sprintf("%d.0.%d", v.Major, v.Update)
}

// The release reads 17.0.15+6 or 25+36, but 25.472-b08 on JDK 8, whose HotSpot was numbered apart.
var releasePattern = regexp.MustCompile(`^(\d{1,3})(?:\.(\d{1,4}))?(?:\.(\d{1,4}))?`)

func (vm *VM) readVersion(r *reader) (Version, error) {
	need := vm.needs()
	release := need.field("Abstract_VM_Version::_s_vm_release")
	if err := need.err(); err != nil {
		return Version{}, err
	}
	text := r.cString(r.static(release), maxNameBytes)
	if r.err == nil && text == "" {
		return Version{}, ErrStarting
	}
	parts := releasePattern.FindStringSubmatch(text)
	if parts == nil {
		return Version{}, fmt.Errorf("unknown JVM release %q: jtop knows JDK 8 and later", text)
	}
	number := func(i int) int {
		n, _ := strconv.Atoi(parts[i])
		return n
	}
	if !vm.structs.field("Abstract_VM_Version::_vm_security_version").found {
		return Version{Major: 8, Update: number(2)}, nil
	}
	return Version{Major: number(1), Update: number(3)}, nil
}
