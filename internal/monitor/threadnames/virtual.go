package threadnames

import (
	"cmp"

	"jtop/internal/jvm/hotspot"
	"jtop/internal/profile"
)

const (
	// UnnamedVirtual stands for all virtual threads without a name, as a program can make millions.
	UnnamedVirtual  = "[virtual threads]"
	maxVirtualNames = 4096
)

func (n *Names) virtualThread(mounted hotspot.Mounted) profile.Thread {
	n.reading.Lock()
	defer n.reading.Unlock()
	name, known := n.virtual[mounted.ID]
	if java := n.java.Load(); !known && java != nil {
		n.reads.Add(1)
		name, known = java.MountedName(mounted)
		if known {
			if len(n.virtual) >= maxVirtualNames {
				clear(n.virtual)
			}
			n.virtual[mounted.ID] = name
		}
	}
	return profile.Thread{Name: cmp.Or(name, UnnamedVirtual), Virtual: true}
}

// LatestMounted returns the id of the virtual thread that LatestStack is of, or 0.
func (n *Names) LatestMounted(innerTID int) int64 {
	n.mu.Lock()
	defer n.mu.Unlock()
	if e := n.byInnerTID[innerTID]; e != nil {
		return e.latestMounted
	}
	return 0
}
