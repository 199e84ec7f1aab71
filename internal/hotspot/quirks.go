package hotspot

// quirks are the differences between JDKs that their tables do not show.
type quirks struct {
	// varintExcluded is the number of byte values that compressed streams leave unused (UNSIGNED5).
	varintExcluded uint32
	// bytecodePointerSlot is in words from an interpreted frame's rbp. JDK 9 put the mirror before it.
	bytecodePointerSlot int
	// stubBeginOffset locates a StubCodeDesc's range. JDK 8 has an index before it.
	stubBeginOffset uint64
}

func quirksOf(version Version) quirks {
	q := quirks{bytecodePointerSlot: -8, stubBeginOffset: 24}
	if version.Major == 8 {
		q.bytecodePointerSlot, q.stubBeginOffset = -7, 32
	}
	if version.Major >= 20 {
		q.varintExcluded = 1
	}
	return q
}
