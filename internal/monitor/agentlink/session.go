package agentlink

import (
	"context"
	"sync/atomic"

	"jtop/internal/jvm/hotspot"
	"jtop/internal/jvm/proc"
	"jtop/internal/known"
	"jtop/internal/monitor/collect"
	"jtop/internal/profile"
	"jtop/internal/text"
	"jtop/jvmattach"
	"jtop/symbols"
)

// Session is one connection to the agent, through which it follows the code cache.
type Session struct {
	Agent *jvmattach.Agent
	// Compilations counts the methods compiled since the session began.
	Compilations atomic.Int64

	env     collect.Env
	table   *symbols.Table
	code    *hotspot.Code // nil if jtop cannot decode this JVM; used only by the agent's handlers after start
	dropped uint64        // of the agent's dropped events, those in the status
	reports methodReports
}

func newSession(env collect.Env, agent *jvmattach.Agent, table *symbols.Table) *Session {
	code, _ := env.VM.Code()
	counter, _ := env.VM.CounterAddress("java.cls.unloadedClasses")
	s := &Session{Agent: agent, env: env, table: table, code: code, reports: methodReports{mutex: collect.NewMutex(), counter: counter}}
	s.reports.unloadedBefore = s.unloadedClasses()
	return s
}

// Guarded keeps a panic in a handler of the agent's events within the scope.
func Guarded[T any](env collect.Env, handle func(T)) func(T) {
	return func(event T) { _ = env.Guard(func() { handle(event) }) } // Guard has reported it
}

func (s *Session) start(ctx context.Context) error {
	handler := jvmattach.CodeHandler{Load: Guarded(s.env, s.loaded), Unload: Guarded(s.env, s.unloaded), Stub: Guarded(s.env, s.generated)}
	if err := s.Agent.WatchCode(ctx, s.wantsReplay(), handler); err != nil {
		return err
	}
	return s.Agent.WatchClasses(ctx, Guarded(s.env, func(class string) {
		s.env.Store.Log(profile.LogClass, "loaded "+known.JavaClassName(class))
	}))
}

func (s *Session) countDropped() {
	if dropped := s.Agent.Dropped(); dropped > s.dropped {
		s.env.Store.CountLost("agent's buffer full", dropped-s.dropped)
		s.dropped = dropped
	}
}

// wantsReplay says no where a replay would stall the application and the JVM's memory can stand in for it.
func (s *Session) wantsReplay() bool {
	if s.code == nil {
		return true
	}
	count := 0
	for range s.code.CompiledEntries() {
		count++
		if count > jvmattach.MaxReplay {
			return false
		}
	}
	return true
}

// JavaMethod names a method that the agent has reported.
func JavaMethod(method *jvmattach.Method) profile.Method {
	return profile.Method{
		Name: known.JavaMethodName(method.Class, method.Name), Descriptor: method.Descriptor, File: method.File,
	}
}

func (s *Session) loaded(record jvmattach.CompiledMethod) {
	if s.reports.off.Load() {
		return // a last report, of code whose end nobody will tell
	}
	code := symbols.Compiled{
		Start: record.Address, End: record.Address + uint64(record.Size), Method: JavaMethod(&record.Method),
	}
	for _, line := range record.Lines {
		if last := len(code.Lines) - 1; last >= 0 && code.Lines[last].Line == line.Line {
			code.Lines = code.Lines[:last]
		}
		code.Lines = append(code.Lines, symbols.Line{Offset: line.Offset, Line: line.Line})
	}
	if !record.Replayed {
		code.Loaded = record.Time
		s.Compilations.Add(1)
		s.env.Store.Log(profile.LogCompile, "compiled "+describeCode(code, s.tierAt(code.Start)))
	}
	s.table.Load(code)
}

// tierAt asks the JVM's memory, as JVMTI does not tell tiers.
func (s *Session) tierAt(pc uint64) profile.Tier {
	if s.code == nil {
		return profile.NoTier
	}
	s.code.Forget()
	address, err := s.code.Find(pc)
	if err != nil {
		return profile.NoTier
	}
	blob, err := s.code.Blob(address)
	if err != nil || blob.Compiled == nil {
		return profile.NoTier
	}
	return blob.Compiled.Tier
}

func describeCode(code symbols.Compiled, tier profile.Tier) string {
	by := map[profile.Tier]string{profile.C1: "C1, ", profile.C2: "C2, ", profile.JNI: "native wrapper, "}[tier]
	return code.Method.Name + " (" + by + text.Bytes(int64(code.End-code.Start)) + ")"
}

func (s *Session) unloaded(record jvmattach.Unload) {
	// Code that was too old for the replay has no name here.
	if code, known := s.table.At(record.Address, record.Time); known && code.Method.Origin == profile.Java {
		s.env.Store.Log(profile.LogCompile, "unloaded "+describeCode(code, profile.NoTier))
	}
	s.table.Unload(record.Address, record.Time)
	s.reports.freed.Add(1)
}

func (s *Session) generated(stub jvmattach.Stub) {
	s.table.Stub(stub.Name, stub.Address, stub.Address+uint64(stub.Size))
}

func (s *Session) end() {
	s.Agent.Close()
	s.forgetCode()
}

// forgetCode is for when nobody will say that the known code is freed: its records end now.
func (s *Session) forgetCode() {
	now := proc.Monotonic()
	for _, code := range s.table.Living() {
		s.table.Unload(code.Start, now)
	}
}
