package unwind

import (
	"bytes"
	"slices"
	"time"
	"unsafe"

	"jtop/internal/profile"
)

// A thread's next stack mostly has the outer frames of its last. A walk depends on nothing but its registers and the
// bytes from there outward, so once it stands where the last one stood, and those bytes are the same, it is done.

const (
	// fewestStops is what makes a trail worth its copy.
	fewestStops = 16
	// When all trails together pass maxTrailBytes, the threads that have one keep it for fullTrailsLast.
	maxTrailBytes  = 2 << 20
	fullTrailsLast = 10 * time.Second
	// belowSP is more than any frame keeps below its sp.
	belowSP      = 128
	compareBytes = 256
)

// trails has a trail for each thread, which the end of its stack tells.
type trails struct {
	byEnd map[uint64]*trail
	bytes int
	full  bool
	since time.Duration
}

// trail is a thread's last walk that had no gap.
type trail struct {
	stops  []stop            // outermost first
	frames []profile.FrameID // innermost first
	// copied is the stack from reach down, so its last byte is the one just below reach. It can hold secrets.
	copied []byte
	kept   uint64 // how much of the end of copied is valid
	reach  uint64 // the end of what the walk read. The thread's own variables lie above, and change.
	round  uint64 // in which all its steps held
}

// stop is where a walk stood before one of its steps.
type stop struct {
	step   *step
	method *step // of an interpreted frame
	sp, fp uint64
	// frames counts those before it during a walk, and in a trail those from it outward.
	frames int32
	// plain is true if sp and fp were all the state that the walk had.
	plain bool
}

// following is a walk's view of its thread's trail.
type following struct {
	trail    *trail // nil if there is none
	sameFrom uint64 // from this sp outward, the stack is as it was
	shared   int    // the stops of the trail that the walk may yet join, or has joined
	joined   bool
}

func (t *trail) bytes() int {
	return int(unsafe.Sizeof(*t)) + cap(t.copied) + 4*cap(t.frames) + int(unsafe.Sizeof(stop{}))*cap(t.stops)
}

// leavesTrail is false where frames depend on more than the stack.
func (in *Input) leavesTrail() bool {
	return !in.Cut && !in.Deoptimizing && !in.Unmounted && len(in.Frozen) == 0
}

// pickUpTrail finds how much of the stack is as it was.
func (u *Unwinder) pickUpTrail() following {
	stack := &u.in.Stack
	t := u.trails.byEnd[stack.end()]
	if t == nil || t.reach < stack.Start || !u.in.leavesTrail() {
		return following{sameFrom: ^uint64(0)}
	}
	now, before, same := stack.Data[:t.reach-stack.Start], t.copied[uint64(len(t.copied))-t.kept:], uint64(0)
	for len(now) >= compareBytes && len(before) >= compareBytes &&
		bytes.Equal(now[len(now)-compareBytes:], before[len(before)-compareBytes:]) {
		now, before, same = now[:len(now)-compareBytes], before[:len(before)-compareBytes], same+compareBytes
	}
	return following{trail: t, sameFrom: t.reach - same + belowSP, shared: len(t.stops)}
}

// stopAt notes where the walk stands. If the last one stood there too, it adds that one's remaining frames and
// reports true.
func (u *Unwinder) stopAt(s *step, limit int) (joined bool) {
	sp, fp := u.registers[regSP], u.registers[regFP]
	plain := !u.interrupted && u.anchor.SP < sp && u.continuation == 0
	if plain && sp >= u.sameFrom && u.join(s, sp, fp, limit) {
		return true
	}
	u.stops = append(u.stops, stop{step: s, sp: sp, fp: fp, frames: int32(len(u.frames)), plain: plain})
	return false
}

func (u *Unwinder) join(s *step, sp, fp uint64, limit int) bool {
	t := u.trail
	for u.shared > 0 && t.stops[u.shared-1].sp < sp {
		u.shared--
	}
	if u.shared == 0 {
		return false
	}
	at := &t.stops[u.shared-1]
	if at.step != s || at.sp != sp || at.fp != fp || !at.plain || len(u.frames)+int(at.frames) > limit {
		return false
	}
	// The same addresses can by now be other code's.
	for i := 0; i < u.shared && t.round != u.round; i++ {
		if !u.holdsAt(&t.stops[i]) {
			u.shared = i
			return false
		}
	}
	u.frames, u.joined = append(u.frames, t.frames[len(t.frames)-int(at.frames):]...), true
	return true
}

func (u *Unwinder) holdsAt(at *stop) bool {
	return u.holds(at.step) && (at.method == nil || u.holds(at.method))
}

// leaveTrail keeps a walk that had no gap for the thread's next.
func (u *Unwinder) leaveTrail() {
	stack := &u.in.Stack
	t, reach := u.trails.byEnd[stack.end()], max(u.reach, u.registers[regSP])
	switch {
	case u.joined:
		reach = t.reach
	case len(u.stops) < fewestStops || reach > stack.end() || reach < stack.Start || !u.in.leavesTrail(),
		t == nil && u.trails.full:
		return
	case t == nil:
		t = &trail{}
		u.trails.byEnd[stack.end()], u.trails.bytes = t, u.trails.bytes+t.bytes()
		fallthrough
	default:
		u.shared, u.sameFrom = 0, reach+belowSP
	}
	u.trails.bytes -= t.bytes()
	t.stops = t.stops[:u.shared]
	for _, at := range slices.Backward(u.stops) {
		// Nothing is kept of frames that were named for this sample alone.
		if at.step.owner == u.fleeting || !u.holdsAt(&at) || len(t.stops) > 0 && at.sp > t.stops[len(t.stops)-1].sp {
			break
		}
		at.frames = int32(len(u.frames)) - at.frames
		t.stops = append(t.stops, at)
	}
	t.frames, t.reach, t.round = append(t.frames[:0], u.frames...), reach, u.round
	t.keep(stack.Data[:reach-stack.Start], reach+belowSP-u.sameFrom)
	if u.trails.bytes+t.bytes() <= maxTrailBytes {
		u.trails.bytes += t.bytes()
		return
	}
	delete(u.trails.byEnd, stack.end())
	u.trails.full = true
}

// keep takes a stack of which so many bytes at the end are there already.
func (t *trail) keep(stack []byte, same uint64) {
	if len(stack) > len(t.copied) {
		t.copied, same = make([]byte, len(stack)+len(stack)/4), 0
	}
	copy(t.copied[len(t.copied)-len(stack):], stack[:uint64(len(stack))-same])
	t.kept = uint64(len(stack))
}

func (u *Unwinder) forgetTrails() { u.trails = trails{byEnd: map[uint64]*trail{}, since: u.now} }
