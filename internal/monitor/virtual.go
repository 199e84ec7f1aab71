package monitor

import (
	"cmp"

	"jtop/internal/hotspot"
	"jtop/internal/profile"
)

const (
	// A program can make millions of virtual threads without a name, so they count as one.
	unnamedVirtual  = "[virtual threads]"
	maxVirtualNames = 4096
)

// virtualNames remembers the names of virtual threads by their Java ids.
type virtualNames map[int64]string

// identify is threadWatch.identify for the virtual thread that a sample saw mounted.
func (known virtualNames) identify(r *profile.Recorder, names *threadNames, mounted hotspot.Mounted) (profile.ThreadID, bool) {
	name, ok := known[mounted.ID]
	if !ok && names.java != nil {
		if name, ok = names.java.MountedName(mounted); ok {
			if len(known) >= maxVirtualNames {
				clear(known)
			}
			known[mounted.ID] = name
		}
	}
	thread := profile.Thread{Name: cmp.Or(name, unnamedVirtual), Virtual: true}
	return r.Thread(thread), names.filter.Admits(thread) && names.filter.AdmitsState(profile.Running)
}
