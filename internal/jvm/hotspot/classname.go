package hotspot

import (
	"encoding/binary"

	"jtop/internal/known"
)

// ClassNamer names the class of an object from a copy of its head. It is not safe for concurrent use.
type ClassNamer struct {
	vm      *VM
	objects *objects
}

// NewClassNamer reads nothing yet.
func (vm *VM) NewClassNamer() *ClassNamer { return &ClassNamer{vm: vm} }

// Name takes an object's first two words. It gives "" if they lead to no class.
func (n *ClassNamer) Name(head [2]uint64) string {
	if n.objects == nil {
		if objects, err := n.vm.newObjects(); err == nil {
			n.objects = objects
		} else {
			return ""
		}
	}
	o := n.objects
	raw := binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(nil, head[0]), head[1])
	if c := o.classAt(n.vm.reader(), o.narrowClass.expand(o.classPointer.in(raw)>>o.classShift)); c != nil {
		return known.JavaClassName(c.name)
	}
	return ""
}
