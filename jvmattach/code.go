package jvmattach

import (
	"context"
	"time"
)

// MaxReplay is the number of compiled methods above which a replay stalls the application noticeably.
const MaxReplay = 5000

// CompiledMethod is a compiled_method_load record.
type CompiledMethod struct {
	Method
	// Time is the JVM's CLOCK_MONOTONIC when it reported the code, which is a little after it installed it.
	Time     time.Duration
	Address  uint64
	Size     uint32
	Replayed bool // it was compiled before the watch began
	Lines    []Line
}

// Line says that the code before Offset, back to the previous Line, is at this place in the compiled
// method itself. For inlined code, that is the place of the call.
type Line struct {
	Offset    uint32
	BCI, Line int32
}

// Unload says that the compiled method at an address is gone.
type Unload struct {
	Time    time.Duration
	Address uint64
}

// Stub is code that the JVM generated for itself. Stubs may nest.
type Stub struct {
	Time    time.Duration
	Address uint64
	Size    uint32
	Name    string
}

// CodeHandler receives what happens in the code cache. A method compiled during a replay may come twice.
type CodeHandler struct {
	Load   func(CompiledMethod)
	Unload func(Unload)
	Stub   func(Stub)
}

// WatchCode reports the existing stubs, with replay the existing compiled methods too, and then all changes.
// It returns after the replay. Code compiled from now on has debug info between safepoints.
func (a *Agent) WatchCode(ctx context.Context, replay bool, handler CodeHandler) error {
	handle(a, kindCodeLoad, (*decoder).compiledMethod, handler.Load)
	handle(a, kindCodeUnload, (*decoder).unload, handler.Unload)
	handle(a, kindStub, (*decoder).stub, handler.Stub)
	_, err := a.call(ctx, opWatchCode, encoder{}.bool(replay))
	return err
}

// ReportMethods turns the reports on compiled methods off or on again after WatchCode, and with them the debug
// info between safepoints. Stubs are still reported.
func (a *Agent) ReportMethods(ctx context.Context, on bool) error {
	_, err := a.call(ctx, opReportMethods, encoder{}.bool(on))
	return err
}

// handle subscribes a handler, which may be nil, to the events of a kind that decode without error.
func handle[T any](a *Agent, what kind, decode func(*decoder) T, handler func(T)) {
	a.subscribe(what, func(d *decoder) {
		if event := decode(d); d.err == nil && handler != nil {
			handler(event)
		}
	})
}

func (d *decoder) time() time.Duration { return time.Duration(d.u64()) }

func (d *decoder) compiledMethod() CompiledMethod {
	code := CompiledMethod{Time: d.time(), Address: d.u64(), Size: d.u32(), Replayed: d.u32() != 0, Method: d.method()}
	for d.more() && len(code.Lines) < maxLines {
		offset, bci := d.u32(), int32(d.u32())
		code.Lines = append(code.Lines, Line{Offset: offset, BCI: bci, Line: code.line(bci)})
	}
	return code
}

func (d *decoder) unload() Unload { return Unload{Time: d.time(), Address: d.u64()} }

func (d *decoder) stub() Stub {
	return Stub{Time: d.time(), Address: d.u64(), Size: d.u32(), Name: d.string()}
}

// WatchClasses reports the name of each class loaded from now on, as the JVM spells it.
func (a *Agent) WatchClasses(ctx context.Context, loaded func(class string)) error {
	handle(a, kindClassLoad, func(d *decoder) string { return className(d.string()) }, loaded)
	_, err := a.call(ctx, opWatchClasses, nil)
	return err
}

// Retransform makes the JVM discard the compiled code of the named classes (java.lang.String), and of all
// that inlined them. It returns how many classes it found and could retransform. It pauses the JVM.
func (a *Agent) Retransform(ctx context.Context, classes []string) (int, error) {
	var request encoder
	for _, class := range classes {
		request = request.string(class)
	}
	reply, err := a.call(ctx, opRetransform, request)
	if err != nil {
		return 0, err
	}
	return int(reply.u32()), reply.err
}
