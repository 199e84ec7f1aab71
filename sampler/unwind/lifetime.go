package unwind

import (
	"encoding/binary"
	"time"

	"jtop/internal/jvm/proc"
)

// The JVM frees code and methods, and puts others at the same addresses. So all that is cached belongs to an
// owner, whose witnesses are read again before the first use in each batch of samples. A sample was taken
// before that check: if the owner was there when first read and is still there, it was there for the sample.

// owner is a blob, a Java method or a library.
type owner struct {
	epoch     *epoch
	used      uint64 // the last epoch in which it was used, and found alive
	verified  uint64 // the last epoch in which it was found alive
	dead      bool
	witnesses []proc.Witness

	// These tell whether a sample is older than the owner.
	compileID    uint32
	classUnloads uint64 // the JVM's count just after the owner was first read
	// ranAt is one more than the count of unloaded classes in the last sample that ran the owner, or 0.
	ranAt uint64
}

// epoch counts the checks of a group of owners.
type epoch struct {
	now    uint64
	inUse  []*owner
	memory proc.Memory
	spans  []proc.Span
	spanOf []int // for each witness
	copies []byte
}

func (e *epoch) adopt(witnesses ...proc.Witness) *owner {
	return &owner{epoch: e, verified: e.now, witnesses: witnesses}
}

// advance begins an epoch. Most owners of the last one will be used again, so it checks them in one batch.
func (e *epoch) advance() {
	e.now++
	e.verify(e.inUse...)
	clear(e.inUse)
	e.inUse = e.inUse[:0]
}

// nearBytes is how far apart two witnesses may be to be read as one span. The kernel's cost is by the span.
const nearBytes = 512

func (e *epoch) verify(owners ...*owner) {
	e.spans, e.spanOf = e.spans[:0], e.spanOf[:0]
	used := 0
	for _, o := range owners {
		for i, witness := range o.witnesses {
			if i == 0 || witness.Address-e.spans[len(e.spans)-1].Address > nearBytes {
				if used+nearBytes+wordBytes > len(e.copies) {
					e.copies, used = make([]byte, 2*len(e.copies)+2*nearBytes), 0
				}
				e.spans = append(e.spans, proc.Span{Address: witness.Address, Into: e.copies[used:used]})
			}
			span := &e.spans[len(e.spans)-1]
			length := max(len(span.Into), int(witness.Address-span.Address)+witness.Size)
			used += length - len(span.Into)
			span.Into, e.spanOf = span.Into[:length], append(e.spanOf, len(e.spans)-1)
		}
	}
	e.memory.ReadMany(e.spans)
	next := e.spanOf
	for _, o := range owners {
		for i, witness := range o.witnesses {
			span := &e.spans[next[i]]
			var word [wordBytes]byte
			copy(word[:witness.Size], span.Into[witness.Address-span.Address:])
			o.dead = o.dead || !span.OK || binary.LittleEndian.Uint64(word[:]) != witness.Value
		}
		next = next[len(o.witnesses):]
		if !o.dead {
			o.verified = e.now
		}
	}
}

func (o *owner) alive() bool { return o.used == o.epoch.now || o.firstUse() }

func (o *owner) firstUse() bool {
	e := o.epoch
	if !o.dead && o.verified != e.now {
		e.verify(o)
	}
	if o.dead {
		return false
	}
	o.used, e.inUse = e.now, append(e.inUse, o)
	return true
}

// diedAfter reports whether a dead owner was still there for the sample. Having passed the last check is not enough:
// an unloaded method can look alive until another takes its place, which may be gone again by now.
func (o *owner) diedAfter(in *Input) bool {
	return o.dead && o.verified+1 >= o.epoch.now && o.ranAt == in.ClassUnloads+1 && !in.Bare
}

// mayBeYoungerThan reports whether the owner could have taken the place of what the sample ran.
func (o *owner) mayBeYoungerThan(in *Input) bool {
	return o.classUnloads > in.ClassUnloads || o.compileID > in.Compilations && in.Compilations != 0
}

// holds reports whether a cached step is right for the sample being walked. The answer is kept in the step, which
// spares each frame a visit to its owner.
func (u *Unwinder) holds(s *step) bool { return s.heldIn == u.round || u.holdsAnew(s) }

func (u *Unwinder) holdsAnew(s *step) bool {
	if !s.owner.alive() || s.owner.mayBeYoungerThan(u.in) {
		return false
	}
	s.heldIn, s.owner.ranAt = u.round, u.in.ClassUnloads+1
	return true
}

// noteAge begins a round if the sample is older than the one before, as what held for that may not hold for it, or
// if classes were unloaded between the two.
func (u *Unwinder) noteAge(in *Input) {
	// The subtraction makes an unknown count the highest.
	if in.Compilations-1 < u.lastCompilations-1 || in.ClassUnloads != u.lastClassUnloads {
		u.round++
	}
	u.lastCompilations, u.lastClassUnloads = in.Compilations, in.ClassUnloads
}

// A method takes seven words to check, and is seldom freed but with its class. Metaspace is released some
// time after the JVM counts a class as unloaded.
const (
	methodCheckInterval = time.Second
	unloadAftermath     = 5 * time.Second
)

// Begin starts a batch. Call it after the batch's last sample was taken, and before the first is walked.
func (u *Unwinder) Begin(now time.Duration) {
	if u.generation != u.recorder.Generation() || u.steps.count > maxSteps || u.methodBytes > maxMethodBytes {
		u.forget()
	}
	u.now = now
	u.round++
	u.codeEpoch.advance()
	if unloads := u.readClassUnloads(); unloads != u.classUnloads {
		u.classUnloads, u.lastUnload = unloads, now
	}
	if u.Probe.ClassUnloads == 0 || now-u.lastUnload < unloadAftermath || now-u.methodsChecked >= methodCheckInterval {
		u.methodEpoch.advance()
		u.methodsChecked = now
	}
}

func (u *Unwinder) readClassUnloads() uint64 {
	if u.Probe.ClassUnloads == 0 || u.memory.Read(u.Probe.ClassUnloads, u.scratch[:8]) != nil {
		return u.classUnloads
	}
	return binary.LittleEndian.Uint64(u.scratch[:])
}
