package hotspot

// quirks are the differences between JDKs that their tables do not show.
type quirks struct {
	// varintExcluded is the number of byte values that compressed streams leave unused (UNSIGNED5).
	varintExcluded uint32
	// bytecodePointerSlot is in words from an interpreted frame's rbp. JDK 9 put the mirror before it.
	bytecodePointerSlot int
}

func quirksOf(version Version) quirks {
	q := quirks{bytecodePointerSlot: -8}
	if version.Major == 8 {
		q.bytecodePointerSlot = -7
	}
	if version.Major >= 20 {
		q.varintExcluded = 1
	}
	return q
}
