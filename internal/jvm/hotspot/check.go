package hotspot

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"jtop/internal/profile"
)

// A JVM changes while it is read, so a few bad readings mean nothing. A layout that jtop has wrong spoils most.

// Tally counts the readings of one kind that made sense, and keeps the fault of one that did not.
type Tally struct {
	tried, failed int
	fault         error
}

// Add counts one reading, which was sound if fault is nil.
func (t *Tally) Add(fault error) {
	t.tried++
	if fault != nil {
		t.failed, t.fault = t.failed+1, fault
	}
}

// Err is nil unless two or more readings failed, and at least half of all. what names them, in the plural.
func (t *Tally) Err(what string) error {
	if t.failed < 2 || 2*t.failed < t.tried {
		return nil
	}
	return fmt.Errorf("%d of %d %s: %w", t.failed, t.tried, what, t.fault)
}

// Initialized reports whether the JVM says that it has finished its start. One without counters never does.
func (vm *VM) Initialized() bool {
	c, _ := vm.counters()
	return c.number("sun.rt.vmInitDoneTime") != 0
}

// BetweenCollections runs a read of Java objects, and reports whether no pause can have moved them meanwhile.
func (vm *VM) BetweenCollections(read func()) bool {
	state := func() (collections uint64, pausing bool) {
		w := vm.walker()
		heap := w.at(0, "Universe::_collectedHeap")
		return w.at(heap, "CollectedHeap::_total_collections"), w.at(heap, "CollectedHeap::_is_stw_gc_active", "CollectedHeap::_is_gc_active") == 1
	}
	before, pausedBefore := state()
	read()
	after, pausedAfter := state()
	return before == after && !pausedBefore && !pausedAfter
}

// CheckCode holds some of the JVM's generated code against what must be true of it.
func (vm *VM) CheckCode() error {
	c, err := vm.Code()
	if err != nil {
		return err
	}
	err = c.checkCallStub()
	// Each heap holds the code of other compilers.
	for _, heap := range c.heaps {
		err = cmp.Or(err, c.checkHeapOfCode(heap))
	}
	return err
}

func (c *Code) checkHeapOfCode(heap codeHeap) error {
	const enoughMethods, mostBlobs = 12, 2000
	state, graal := c.vm.structs.field("nmethod::_state"), c.vm.flagOn("EnableJVMCI")
	var headers, debugInfo Tally
	blobs := 0
	for address := range c.usedBlobsOf(heap) {
		blobs++
		if blobs > mostBlobs || debugInfo.tried == enoughMethods || headers.tried == 4*enoughMethods {
			break
		}
		r := c.reader()
		// Code that is no longer in use may have lost its method.
		if r.cString(r.get(address, c.blob.name), len("nmethod")+1) != "nmethod" || state.found && r.get(address, state) != 0 {
			continue
		}
		blob, err := c.Blob(address)
		switch {
		case err != nil || blob.Compiled == nil:
			headers.Add(errors.New("the header makes no sense"))
		case graal && blob.Compiled.Tier == profile.C2: // which lays its frames out as it likes
		default:
			// The first record is a sentinel, and the smallest methods have no other.
			headers.Add(c.checkHeader(blob))
			if blob.Compiled.recordCount > 1 {
				debugInfo.Add(c.checkDebugInfo(blob))
			}
		}
	}
	const what = "compiled methods are misread"
	return cmp.Or(headers.Err(what), debugInfo.Err(what))
}

// checkCallStub looks up the one address of generated code that the tables give.
func (c *Code) checkCallStub() error {
	if address, err := c.Find(c.CallStubReturn); err == nil {
		if blob, err := c.Blob(address); err == nil && blob.Contains(c.CallStubReturn) && blob.SharedByStubs() {
			return nil
		}
	}
	return errors.New("the code cache does not show the JVM's own stubs")
}

func (c *Code) checkHeader(blob *Blob) error {
	// C1 and C2 keep the original pc at the top of the frame, below the return address and some padding.
	const stackAlignment, mostAbove = 16, 64
	switch m := blob.Compiled; {
	case blob.FrameBytes == 0 || blob.FrameBytes%stackAlignment != 0 || blob.FrameBytes-m.OriginalPC > mostAbove:
		return errors.New("the frame has an impossible size")
	case !blob.Contains(m.DeoptHandlers[0]):
		return errors.New("a handler lies outside the code")
	case c.recordPC(c.reader(), m, 0) != blob.Start-1:
		return errors.New("the debug info has no start")
	default:
		return c.checkMethod(m.Method, 0)
	}
}

func (c *Code) checkDebugInfo(blob *Blob) error {
	const recordsTried = 3
	r, m := c.reader(), blob.Compiled
	for i := 1; i < m.recordCount; i += m.recordCount/recordsTried + 1 {
		pc := c.recordPC(r, m, i)
		scopes, err := c.Scopes(m, pc)
		if err != nil || pc < blob.Start || pc > blob.End || len(scopes) > 0 && scopes[len(scopes)-1].Method != m.Method {
			return errors.New("the debug info is of other code")
		}
		for _, scope := range scopes {
			if err := c.checkMethod(scope.Method, scope.BCI); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c *Code) checkMethod(address uint64, bci int32) error {
	m, err := c.Method(address)
	if err != nil || !PlausibleMethodName(m.Name) || !strings.Contains(m.Descriptor, ")") {
		return errors.New("a method has no plausible name")
	}
	if bci > 0 && !m.Bytecodes.Contains(m.Bytecodes.Start+uint64(bci)) {
		return errors.New("the debug info points outside its method")
	}
	return nil
}

// PlausibleMethodName reports whether a class file could give a method this name, which is written Class.method.
func PlausibleMethodName(name string) bool {
	dot := strings.LastIndexByte(name, '.')
	return dot > 0 && dot < len(name)-1 && utf8.ValidString(name) && !strings.ContainsAny(name[dot:], ";[/") &&
		!strings.ContainsFunc(name, unicode.IsControl)
}

// CheckHeap holds the heap's figures against each other.
func (vm *VM) CheckHeap() error {
	heap, err := vm.Heap()
	if err != nil {
		return err
	}
	// A second survivor space is not counted as committed, and can be in use when the heap is full.
	if heap.Used <= 0 || heap.Used > heap.Committed+heap.Committed/3 || heap.Committed > heap.Max+heap.Max/3 {
		return fmt.Errorf("it reads as %d bytes used of %d committed, with a limit of %d", heap.Used, heap.Committed, heap.Max)
	}
	return nil
}
