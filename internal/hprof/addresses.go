package hprof

import (
	"errors"
	"math/bits"
	"math/rand/v2"
	"slices"
	"sync/atomic"
)

// idTable maps ids to numbers above 0. It is several times as fast as a map, and is asked for every reference.
type idTable struct {
	slots      []idSlot
	multiplier uint64 // random, so that no file can make its ids collide
	shift      uint
}

type idSlot struct {
	id     uint64
	number uint32
}

func newIDTable(capacity int) idTable {
	width := bits.Len(uint(2*capacity + 1))
	return idTable{slots: make([]idSlot, 1<<width), multiplier: rand.Uint64() | 1, shift: uint(64 - width)}
}

// slot returns the id's slot, whose number is 0 if the id is not in the table.
func (t *idTable) slot(id uint64) *idSlot {
	high, low := bits.Mul64(id, t.multiplier)
	for i := int((high ^ low) * 0x9e3779b97f4a7c15 >> t.shift); ; i = (i + 1) & (len(t.slots) - 1) {
		if s := &t.slots[i]; s.id == id || s.number == 0 {
			return s
		}
	}
}

const pageShift = 16

// appendPage drops repeats whenever the list is full, so that it stays as small as the heap has pages.
func appendPage(pages []uint64, page uint64) []uint64 {
	if len(pages) == cap(pages) && len(pages) >= 1024 {
		pages = distinct(pages)
		pages = slices.Grow(pages, len(pages))
	}
	return append(pages, page)
}

func distinct(pages []uint64) []uint64 {
	slices.Sort(pages)
	return slices.Compact(pages)
}

// addressIndex numbers objects by their addresses without sorting them. It has a bit for each place at which an
// object could begin, and an object's number is the count of the bits that are set up to its own.
type addressIndex struct {
	pages        idTable
	words        []addressWord
	wordsPerPage int
	alignShift   uint
}

type addressWord struct{ bits, before uint32 }

func (x *addressIndex) prepare(s *scratch, pages []uint64, idBits uint64, fileBytes int) error {
	pages = distinct(pages)
	x.alignShift = uint(min(bits.TrailingZeros64(idBits), 8))
	x.wordsPerPage = 1 << pageShift >> x.alignShift / 32
	if 8*len(pages)*x.wordsPerPage > 256<<20+4*fileBytes {
		return errors.New("the dump is damaged, or is not HotSpot's: its objects are scattered over more memory than a heap has")
	}
	x.pages = newIDTable(len(pages))
	for i, page := range pages {
		*x.pages.slot(page) = idSlot{page, uint32(i + 1)}
	}
	return allocate(s, &x.words, len(pages)*x.wordsPerPage)
}

// place returns the word and the bit of an address, or nil if no object can be there.
func (x *addressIndex) place(id uint64) (*addressWord, uint32) {
	page := int(x.pages.slot(id >> pageShift).number)
	if page == 0 || id&(1<<x.alignShift-1) != 0 {
		return nil, 0
	}
	slot := int(id % (1 << pageShift) >> x.alignShift)
	return &x.words[(page-1)*x.wordsPerPage+slot/32], 1 << (slot % 32)
}

func (x *addressIndex) mark(id uint64) {
	if word, bit := x.place(id); word != nil {
		atomic.OrUint32(&word.bits, bit)
	}
}

// count numbers the marked addresses, and returns how many there are.
func (x *addressIndex) count() (total int) {
	for i := range x.words {
		x.words[i].before = uint32(total)
		total += bits.OnesCount32(x.words[i].bits)
	}
	return total
}

// find returns the object at an address, or Root if the dump has none there.
func (x *addressIndex) find(id uint64) Object {
	word, bit := x.place(id)
	if word == nil || word.bits&bit == 0 {
		return Root
	}
	return Object(word.before + uint32(bits.OnesCount32(word.bits&(bit-1))) + 1)
}
