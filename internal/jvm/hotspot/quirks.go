package hotspot

import "debug/elf"

// quirks are the differences between JDKs that their tables do not show.
type quirks struct {
	// varintExcluded is the number of byte values that compressed streams leave unused (UNSIGNED5).
	varintExcluded uint32
	// bytecodePointerSlot is in words from an interpreted frame's frame pointer. JDK 9 put the mirror before it.
	bytecodePointerSlot int
	// stubBeginOffset locates a StubCodeDesc's range. JDK 8 has an index before it.
	stubBeginOffset uint64
}

func quirksOf(version Version, machine elf.Machine) quirks {
	q := quirks{bytecodePointerSlot: -8, stubBeginOffset: 24}
	if version.Major == 8 {
		q.bytecodePointerSlot, q.stubBeginOffset = -7, 32
	}
	if version.Major >= 20 {
		q.varintExcluded = 1
	}
	if machine == elf.EM_AARCH64 && version.Major > 8 {
		q.bytecodePointerSlot = -9 // the slots are stored in pairs
	}
	return q
}
