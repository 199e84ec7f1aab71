package unwind

import (
	"time"

	"jtop/internal/jvm/hotspot"
	"jtop/internal/jvm/proc"
	"jtop/internal/profile"
	"jtop/internal/profile/history"
	"jtop/symbols"
)

// Sources are what an Unwinder reads, and where it interns frames.
type Sources struct {
	Process  symbols.Process
	VM       *hotspot.VM
	Agent    *symbols.Table
	Kernel   func() *symbols.Kernel
	Recorder *history.Recorder
}

// Unwinder walks stacks. It remembers the step for each pc, so a stack of known code costs no system call and
// no allocation. It is not safe for concurrent use.
type Unwinder struct {
	// Depth is the most frames of user mode that a stack keeps.
	Depth int
	// SafepointsOnly ignores all other debug info, so that what is made of code without any can be held against it.
	SafepointsOnly bool
	// Probe says what a sample must carry.
	Probe hotspot.Probe
	// Unknown says why the JVM's code cannot be read, if so. Stacks then end at their first generated frame.
	Unknown error

	memory    proc.Memory
	cache     *proc.Cache
	code      *hotspot.Code // nil if Unknown
	private   hotspot.Private
	libraries *symbols.Libraries
	agent     *symbols.Table
	kernel    func() *symbols.Kernel
	recorder  *history.Recorder
	tracer    tracer
	scratch   [16]byte

	conventions *conventions
	addressMask uint64 // takes the signature off a return address

	generation    int // of the recorder whose ids are cached
	steps         stepTable
	blobs         map[uint64]*blob
	methods       map[uint64]*method
	methodBytes   int
	flowBytes     int
	hidden        map[profile.Method]bool
	guards        map[profile.Method][]hotspot.Guard
	libraryOwners map[*symbols.Library]*owner
	stubs         []hotspot.Stub
	permanent     *owner
	fleeting      *owner // of steps that hold for one sample only, and are not cached

	codeEpoch, methodEpoch          epoch
	now, methodsChecked, lastUnload time.Duration
	nextMapsRead                    time.Duration
	classUnloads                    uint64

	round            uint64
	lastCompilations uint32
	lastClassUnloads uint64

	walk
}

// New returns an Unwinder that knows nothing yet.
func New(sources Sources, depth int) *Unwinder {
	memory := sources.Process
	u := &Unwinder{
		Depth: depth, memory: memory, cache: &proc.Cache{Memory: memory}, libraries: symbols.NewLibraries(memory),
		round: 1, agent: sources.Agent, kernel: sources.Kernel, recorder: sources.Recorder,
		codeEpoch: epoch{now: 1, memory: memory}, methodEpoch: epoch{now: 1, memory: memory},
	}
	u.private = u.libraries.Variables(sources.VM.Library.Start)
	u.code, u.Unknown = sources.VM.Code()
	u.Probe = sources.VM.Probe(u.code, u.private)
	cpu := processorOf(sources.VM)
	u.tracer.cpu, u.tracer.memory = cpu, u.cache
	u.conventions, u.addressMask = cpu.conventions(), cpu.addressMask(memory)
	u.permanent, u.fleeting = (&epoch{}).adopt(), (&epoch{}).adopt()
	u.classUnloads = u.readClassUnloads()
	u.forget()
	return u
}

// Close releases the libraries' files.
func (u *Unwinder) Close() { u.libraries.Close() }

func (u *Unwinder) forget() {
	u.generation = u.recorder.Generation()
	u.steps, u.methodBytes, u.flowBytes = newStepTable(), 0, 0
	u.blobs, u.methods, u.libraryOwners = map[uint64]*blob{}, map[uint64]*method{}, map[*symbols.Library]*owner{}
}

// find returns the step at a pc, or nil if no frame can be there.
func (u *Unwinder) find(pc uint64, from site) *step {
	pc &= u.addressMask
	if pc >= addressLimit || pc == 0 {
		return nil
	}
	known := u.steps.slot(pc | uint64(from)).step
	if known != nil && u.holds(known) {
		return known
	}
	return u.findAnew(pc, from, known)
}

func (u *Unwinder) findAnew(pc uint64, from site, known *step) *step {
	found := known
	if known == nil || known.owner.dead {
		u.forgetReads()
		found = u.resolve(pc, from)
	}
	switch {
	case found != nil && found.owner == u.fleeting && known == nil:
		return found
	case found != nil && found.owner == u.fleeting:
		return u.vanished(pc)
	case found != nil && (!found.owner.mayBeYoungerThan(u.in) || u.agentVouches(pc, found)):
		u.steps.put(pc|uint64(from), found)
		return found
	case known != nil && known.owner.diedAfter(u.in) && !known.owner.mayBeYoungerThan(u.in) && u.outlives(found):
		return known
	case found != nil && !u.outlives(found):
		return u.nameless(found)
	case found != nil || known != nil || u.freed(pc):
		return u.vanished(pc)
	}
	return nil
}

// outlives reports whether the sample surely came before the code that took the place of older code, if any did.
func (u *Unwinder) outlives(successor *step) bool {
	return successor == nil || u.in.Compilations != 0 && successor.owner.compileID > u.in.Compilations
}

func (u *Unwinder) forgetReads() {
	u.cache.Forget()
	if u.code != nil {
		u.code.Forget()
	}
}

func (u *Unwinder) resolve(pc uint64, from site) *step {
	switch {
	case u.code == nil || !u.code.Contains(pc):
		return u.resolveNative(pc, from)
	case u.code.Interpreter.Contains(pc):
		return u.resolveInterpreter(pc, from)
	case pc == u.code.CallStubReturn && from == returnSite:
		return &step{owner: u.permanent, kind: entryFrame, failure: profile.BadStub}
	}
	return u.resolveGenerated(pc, from)
}

func (u *Unwinder) followsCall(pc uint64) bool {
	code := (*[callBytes]byte)(u.scratch[:])
	return u.cache.Read(pc-callBytes, code[:]) == nil && u.tracer.cpu.endsInCall(code)
}

func (u *Unwinder) plain(method profile.Method) []profile.FrameID {
	return []profile.FrameID{u.recorder.PlainFrame(method)}
}

func (u *Unwinder) kernelFrame(pc uint64) profile.FrameID {
	key := pc%addressLimit | uint64(kernelSite)
	s := u.steps.slot(key).step
	if s == nil {
		s = &step{frames: u.plain(u.kernel().Method(pc))}
		u.steps.put(key, s)
	}
	return s.frames[0]
}

// Private finds the variables that the JVM does not export.
func (u *Unwinder) Private() hotspot.Private { return u.private }
