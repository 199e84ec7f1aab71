package unwind

import (
	"encoding/binary"
	"testing"
	"time"

	"jtop/internal/jvm/hotspot"
	"jtop/internal/profile/history"
)

func TestAnEmptyFrameThatIsItsOwnCallerEndsTheWalk(t *testing.T) {
	const start, fp, pc = 0x10000, 0x10040, 0x7000
	stack := make([]byte, 128)
	binary.LittleEndian.PutUint64(stack[fp-start:], fp)
	binary.LittleEndian.PutUint64(stack[fp-start+wordBytes:], pc)

	u := &Unwinder{code: &hotspot.Code{}, recorder: history.NewRecorder(time.Now()), steps: newStepTable(), addressMask: addressLimit - 1}
	u.walk = walk{in: &Input{Stack: Bytes{Start: start, Data: stack}}, registers: Registers{rsp: start, rbp: fp}}
	u.steps.put(pc|uint64(returnSite), &step{owner: (&epoch{}).adopt(), kind: interpreted})
	if caller := u.stepDeoptimizer(&step{rules: linkedRules}); caller != nil {
		t.Errorf("the walk goes on at %+v", caller)
	}
}
