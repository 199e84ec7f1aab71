package unwind

import "jtop/internal/jvm/hotspot"

// How far the tracer goes. A compiled method's frame is whole unless an epilogue or a pop is near, while an
// unrolled cipher runs for thousands of instructions before it returns.
const (
	compiledSteps    = 160
	maxExtensions    = 64
	interpreterSteps = 400
	stubSteps        = 20_000
)

// frameRule is the rule for a whole frame of the given size at the tracer's place.
func (t *tracer) frameRule(frameBytes uint64) rule {
	sp := t.registers[regSP].plus(int64(frameBytes))
	return rule{pc: t.load(sp.plus(-8)), sp: sp, fp: t.load(sp.plus(-16))}
}

func (t *tracer) returnRule() rule { return t.cpu.returnRule(t) }

// stubRules gives the rules to try, in order, for code that says nothing about its frame.
func (t *tracer) stubRules(pc uint64, code hotspot.Range) (rules []rule) {
	t.begin(pc, code, stubSteps)
	for {
		switch end := t.run(); {
		case end == calls, end == buildsFrame, end == leavesFrame:
			continue
		case end == returns && t.returnRule().pc.known():
			return []rule{t.returnRule()}
		// A jump may only be a switch, so a return on another path still wins.
		case end == jumpsByValue && rules == nil:
			rules = t.cpu.jumpRules(t)
		case (end == jumpsOut || end == jumpsByTable) && rules == nil:
			rules = []rule{t.returnRule()}
		}
		if !t.backtrack() {
			return rules
		}
	}
}

// adapterRules is stubRules for code that ends by entering a method, and may move the arguments on the way.
func (t *tracer) adapterRules(pc uint64, code hotspot.Range) (rules []rule) {
	t.begin(pc, code, stubSteps)
	for {
		switch end := t.run(); end {
		case calls, buildsFrame, leavesFrame:
			continue
		case jumpsByValue, jumpsByTable:
			entered := t.returnRule()
			entered.sp = t.registers[t.cpu.conventions().callerSP]
			return []rule{entered}
		case jumpsOut, returns:
			rules = []rule{t.returnRule()}
		}
		if !t.backtrack() {
			return rules
		}
	}
}

// compiledRules gives the rules to try in a compiled method. atSafepoint tells the return addresses at which
// the frame is surely whole.
func (t *tracer) compiledRules(pc uint64, blob *hotspot.Blob, atSafepoint func(pc uint64) bool) (rules []rule) {
	t.begin(pc, blob.Range, compiledSteps)
	extensions := 0
	for {
		switch end := t.run(); {
		// While sp moves, the steps may have run out in the middle of a prologue or an epilogue.
		case end == outOfSteps && t.movedSP && extensions < maxExtensions:
			t.movedSP, t.steps = false, compiledSteps
			extensions++
			continue
		case end == returns:
			return []rule{t.returnRule()}
		case end == outOfSteps && rules == nil, end == calls && atSafepoint(t.pc):
			return []rule{t.frameRule(blob.FrameBytes)}
		case end == calls, end == buildsFrame, end == leavesFrame:
			continue
		// Entry checks, return polls and rethrows leave without a frame; exception handlers leave with one.
		case end != deadEnd && end != outOfSteps && rules == nil:
			rules = []rule{t.returnRule(), t.frameRule(blob.FrameBytes)}
		}
		if !t.backtrack() {
			if rules == nil {
				return []rule{sizedRule(blob.FrameBytes)}
			}
			return rules
		}
	}
}

// interpreterRules gives no rules where the frame pointer is the running method's. Otherwise that frame is either
// still to be built, or gone.
func (t *tracer) interpreterRules(pc uint64, code hotspot.Range) (rules []rule, entering bool) {
	t.begin(pc, code, interpreterSteps)
	for {
		end := t.run()
		if end == calls {
			continue
		}
		if rules, decided := t.cpu.interpreterRules(t, end); decided {
			return rules, end == buildsFrame
		}
		if !t.backtrack() {
			return nil, false
		}
	}
}
