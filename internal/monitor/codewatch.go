package monitor

import (
	"context"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"jtop/internal/hotspot"
	"jtop/internal/profile"
	"jtop/internal/text"
	"jtop/jvmattach"
	"jtop/symbols"
)

// codeWatch follows the code cache through one connection to the agent.
type codeWatch struct {
	monitor *Monitor
	agent   *jvmattach.Agent
	table   *symbols.Table
	code    *hotspot.Code // nil if jtop cannot decode this JVM; used only by the agent's handlers after start
	// compilations counts the methods compiled since the watch began.
	compilations atomic.Int64
}

func newCodeWatch(m *Monitor, agent *jvmattach.Agent) *codeWatch {
	code, _ := m.vm.Code()
	return &codeWatch{monitor: m, agent: agent, table: m.stacks.agentTable, code: code}
}

func (w *codeWatch) start(ctx context.Context) error {
	handler := jvmattach.CodeHandler{Load: w.loaded, Unload: w.unloaded, Stub: w.generated}
	if err := w.agent.WatchCode(ctx, w.wantsReplay(), handler); err != nil {
		return err
	}
	return w.agent.WatchClasses(ctx, func(class string) {
		w.monitor.logEvent(profile.LogClass, "loaded "+profile.JavaClassName(class))
	})
}

// wantsReplay says no where a replay would stall the application and the JVM's memory can stand in for it.
func (w *codeWatch) wantsReplay() bool {
	if w.code == nil {
		return true
	}
	count := 0
	for range w.code.CompiledEntries() {
		if count++; count > jvmattach.MaxReplay {
			return false
		}
	}
	return true
}

func javaMethod(method *jvmattach.Method) profile.Method {
	return profile.Method{
		Name: profile.JavaClassName(method.Class) + "." + method.Name, Descriptor: method.Descriptor, File: method.File,
	}
}

func (w *codeWatch) loaded(record jvmattach.CompiledMethod) {
	code := symbols.Compiled{
		Start: record.Address, End: record.Address + uint64(record.Size), Method: javaMethod(&record.Method),
	}
	for _, line := range record.Lines {
		if last := len(code.Lines) - 1; last >= 0 && code.Lines[last].Line == line.Line {
			code.Lines = code.Lines[:last]
		}
		code.Lines = append(code.Lines, symbols.Line{Offset: line.Offset, Line: line.Line})
	}
	if !record.Replayed {
		code.Loaded = record.Time
		w.compilations.Add(1)
		w.monitor.logEvent(profile.LogCompile, "compiled "+describeCode(code, w.tierAt(code.Start)))
	}
	w.table.Load(code)
}

// tierAt asks the JVM's memory, as JVMTI does not tell tiers.
func (w *codeWatch) tierAt(pc uint64) profile.Tier {
	if w.code == nil {
		return profile.NoTier
	}
	w.code.Forget()
	address, err := w.code.Find(pc)
	if err != nil {
		return profile.NoTier
	}
	blob, err := w.code.Blob(address)
	if err != nil || blob.Compiled == nil {
		return profile.NoTier
	}
	return blob.Compiled.Tier
}

func describeCode(code symbols.Compiled, tier profile.Tier) string {
	by := map[profile.Tier]string{profile.C1: "C1, ", profile.C2: "C2, ", profile.JNI: "native wrapper, "}[tier]
	return code.Method.Name + " (" + by + text.Bytes(int64(code.End-code.Start)) + ")"
}

func (w *codeWatch) unloaded(record jvmattach.Unload) {
	// Code that was too old for the replay has no name here.
	if code, known := w.table.At(record.Address, record.Time); known && code.Method.Origin == profile.Java {
		w.monitor.logEvent(profile.LogCompile, "unloaded "+describeCode(code, profile.NoTier))
	}
	w.table.Unload(record.Address, record.Time)
}

func (w *codeWatch) generated(stub jvmattach.Stub) {
	w.table.Stub(stub.Name, stub.Address, stub.Address+uint64(stub.Size))
}

// end closes the connection. Nobody will say when the known code is freed, so its records end now.
func (w *codeWatch) end() {
	w.agent.Close()
	now := readClock(unix.CLOCK_MONOTONIC)
	for _, code := range w.table.Living() {
		w.table.Unload(code.Start, now)
	}
}
