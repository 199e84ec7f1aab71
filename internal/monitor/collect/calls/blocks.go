package calls

import (
	"maps"
	"math"
	"time"

	"jtop/internal/monitor/stacks"
	"jtop/internal/profile"
	"jtop/internal/profile/history"
)

// blocks are the sampled blocks of native memory that have not been freed. The program's table bounds their number.
type blocks struct {
	byAddress map[uint64]block
	round     int // of dropFreed
	published int // the second of the last moment that has got them, plus 1
	last      site
}

type block struct {
	site
	serial uint64
	bytes  int64 // that it stands for
	round  int   // in which it was last found
	time   time.Duration
	target string // of a descriptor whose close may have gone unseen
}

// site is who has allocated a block.
type site struct {
	stack  *stacks.Stack
	thread profile.Thread
}

func newBlocks() *blocks { return &blocks{byAddress: map[uint64]block{}} }

func (b *blocks) add(h *hit) {
	address, serial := h.Words[0], h.Words[1]
	b.byAddress[address], b.last = block{site: h.site, serial: serial, bytes: h.weight, time: h.time}, h.site
}

// dropFreed keeps the blocks that list yields.
func (b *blocks) dropFreed(list func(visit func(address, serial uint64)) error) error {
	b.round++
	err := list(func(address, serial uint64) {
		if known, is := b.byAddress[address]; is && known.serial == serial {
			known.round = b.round
			b.byAddress[address] = known
		}
	})
	if err == nil {
		maps.DeleteFunc(b.byAddress, func(_ uint64, known block) bool { return known.round != b.round })
	}
	return err
}

// publish adds the blocks to the open moment, unless that has them.
func (b *blocks) publish(r *history.Recorder, event profile.Event) {
	if b.published == r.Second()+1 || b.last.stack == nil {
		return
	}
	b.published = r.Second() + 1
	type total struct{ count, bytes int64 }
	totals := map[site]total{}
	for _, known := range b.byAddress {
		totals[known.site] = total{totals[known.site].count + 1, totals[known.site].bytes + known.bytes}
	}
	if len(totals) == 0 {
		totals[b.last] = total{} // or the last moment that had any would seem to hold still
	}
	for from, sum := range totals {
		key := profile.Key{Stack: from.stack.In(r), Thread: r.Thread(from.thread), Event: event, State: profile.Running}
		r.Add(key, uint32(min(sum.count, math.MaxUint32)), sum.bytes)
	}
}
