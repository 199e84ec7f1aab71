package hotspot

// varints decodes one of HotSpot's compressed streams. Past its end it gives zeros and sets overrun.
type varints struct {
	data     []byte
	excluded uint32
	overrun  bool
}

func (vm *VM) varints(data []byte) varints {
	return varints{data: data, excluded: vm.quirks.varintExcluded}
}

func (s *varints) byte() byte {
	if len(s.data) == 0 {
		s.overrun = true
		return 0
	}
	b := s.data[0]
	s.data = s.data[1:]
	return b
}

func (s *varints) unsigned() uint32 {
	const maxBytes, firstHighByte = 5, 192
	var value uint32
	for i := range maxBytes {
		b := uint32(s.byte())
		if s.overrun {
			return 0
		}
		value += (b - s.excluded) << (6 * i)
		if b < firstHighByte {
			break
		}
	}
	return value
}

func (s *varints) signed() int32 {
	zigzag := s.unsigned()
	return int32(zigzag>>1) ^ -int32(zigzag&1)
}
