package hprof

import (
	"errors"
	"maps"
	"math/bits"
	"math/rand/v2"
	"slices"
	"sync"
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

var errScattered = errors.New("the dump is damaged, or is not HotSpot's: its objects are scattered over more memory than a heap has")

// pageSet collects the pages in which objects lie, from all cores. Some collectors dump their objects in no order,
// so a table without a lock says which pages are known.
type pageSet struct {
	known []atomic.Uint64 // a page plus 1, at its low bits
	room  int             // the bytes that an index of the pages may take
	mutex sync.Mutex
	all   map[uint64]struct{}
}

func newPageSet(fileBytes int) *pageSet {
	return &pageSet{known: make([]atomic.Uint64, 1<<bits.Len(uint(fileBytes>>12))), room: 256<<20 + 4*fileBytes, all: map[uint64]struct{}{}}
}

func (s *pageSet) add(page uint64) error {
	slot := &s.known[page&uint64(len(s.known)-1)]
	if slot.Load() == page+1 {
		return nil
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	slot.Store(page + 1)
	s.all[page] = struct{}{}
	return s.check(3)
}

// check fails if the pages are too many to index, for objects that are aligned by so many bits.
func (s *pageSet) check(alignShift uint) error {
	if 8*len(s.all)*wordsPerPage(alignShift) > s.room {
		return errScattered
	}
	return nil
}

func wordsPerPage(alignShift uint) int { return 1 << pageShift >> alignShift / 32 }

// addressIndex numbers objects by their addresses without sorting them. It has a bit for each place at which an
// object could begin, and an object's number is the count of the bits that are set up to its own.
type addressIndex struct {
	pages        idTable
	words        []addressWord
	wordsPerPage int
	alignShift   uint
}

type addressWord struct{ bits, before uint32 }

func (x *addressIndex) prepare(s *scratch, used *pageSet, idBits uint64) error {
	x.alignShift = uint(min(bits.TrailingZeros64(idBits), 8))
	if err := used.check(x.alignShift); err != nil {
		return err
	}
	pages := slices.Sorted(maps.Keys(used.all))
	x.wordsPerPage = wordsPerPage(x.alignShift)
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
