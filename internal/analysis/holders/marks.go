package holders

// marks has a bit for each 8 bytes, in the granules in which any object has been met.
type marks struct {
	granules map[uint64]*granule
	recent   [1024]struct {
		number uint64
		*granule
	}
}

const granuleShift = 20

type granule [1 << granuleShift / 8 / 64]uint64

func (m *marks) bytes() int64 { return int64(len(m.granules)) << granuleShift / 64 }

// set reports whether the address was not marked before.
func (m *marks) set(address uint64) bool {
	number := address >> granuleShift
	recent := &m.recent[number%uint64(len(m.recent))]
	if recent.granule == nil || recent.number != number {
		if m.granules[number] == nil {
			m.granules[number] = new(granule)
		}
		recent.number, recent.granule = number, m.granules[number]
	}
	bit := address % (1 << granuleShift) / 8
	word := &recent.granule[bit/64]
	isNew := *word&(1<<(bit%64)) == 0
	*word |= 1 << (bit % 64)
	return isNew
}
