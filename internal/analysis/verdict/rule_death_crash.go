package verdict

import (
	"cmp"
	"slices"
	"strings"

	"jtop/internal/profile"
)

func (f *Finding) tellCrash(r *profile.Recording, crash *profile.Crash) {
	const reportIt = "Try the newest update of this JDK, and send the hs_err file to its vendor if it happens again."
	f.Title, f.Advice = "The JVM crashed", reportIt
	switch crash.Kind {
	case profile.CrashBySignal:
		f.tellFault(crash)
	case profile.CrashByError:
		f.Title = "The JVM crashed with an internal error" + bracketed(crash.Error)
	case profile.CrashByAllocation:
		f.Title = "The JVM ended because the system refused it memory"
		f.Advice = "Free memory on the machine, lower -Xmx, or raise the limit that was hit: `ulimit -a`, vm.max_map_count or overcommit."
	case profile.CrashByOutOfMemory:
		f.Title, f.Advice = "The JVM ended on an OutOfMemoryError"+bracketed(crash.Detail), outOfMemoryAdvice(crash.Detail)
		f.say("It ran with -XX:+CrashOnOutOfMemoryError.")
	}
	if crash.Detail != "" && crash.Kind != profile.CrashByOutOfMemory {
		f.say("The JVM says: %s.", strings.TrimSuffix(crash.Detail, "."))
	}
	if crash.Compiling != "" {
		f.say("It was compiling %s.", crash.Compiling)
	}
	calls := placedCalls(r, crash.Frames)
	// A native method has no line, and its caller does.
	site := slices.IndexFunc(calls, func(c profile.Call) bool { return c.Tier != profile.JNI && r.Application.Owns(c.Method) })
	if site >= 0 && !crash.Sent {
		f.Focus.Site = calls[site]
	}
	f.sayFrames(crash.Thread, calls, site)
	if crash.File != "" {
		f.say("The JVM's report is in %s.", crash.File)
	} else if crash.JDK != "" {
		f.say("The JVM's version is %s.", crash.JDK)
	}
	if crash.CutOff {
		f.say("The hs_err file is cut off, so some of this may be missing.")
	}
}

func (f *Finding) tellFault(crash *profile.Crash) {
	f.Title = "The JVM crashed with " + crash.Error
	if crash.Sent {
		f.Title += ", which a process sent to it"
		f.Advice = "Find who sent the signal. The frames only show where the thread happened to be."
		return
	}
	if len(crash.Frames) == 0 {
		return
	}
	switch top := crash.Frames[0]; {
	case slices.ContainsFunc(crash.Frames[:min(len(crash.Frames), 4)], func(c profile.CrashFrame) bool { return contains(c.Name, "Unsafe") }):
		f.Advice = "Check the address that is given to Unsafe: its memory may have been freed or unmapped."
	case top.Origin == profile.Native && !hasPrefix(top.File, "libjvm.", "jvm.dll"):
		f.Advice = "Check what the native code is given, and update its library. -Xcheck:jni finds misuse of JNI."
	}
	switch top := crash.Frames[0]; top.Origin {
	case profile.Native:
		f.Title += " in " + top.File
	case profile.Java:
		f.Title += " in Java code"
	case profile.Stub:
		f.Title += " in code that it had generated"
	default:
	}
}

// sayFrames lists the innermost frames, and the application's if that lies further out.
func (f *Finding) sayFrames(thread string, calls []profile.Call, site int) {
	const shown = 6
	if len(calls) == 0 {
		f.say("The hs_err file has no frames.")
		return
	}
	f.say("The thread %s was in:", cmp.Or(thread, "that crashed"))
	for i, call := range calls {
		switch {
		case i >= shown && i != site:
			if i == shown {
				f.say("  …")
			}
		case call.Origin == profile.Native && !strings.HasPrefix(call.Name, call.File):
			f.say("  %s (%s)", call.Name, call.File)
		default:
			f.say("  %s", call.Spelled())
		}
	}
}

// placedCalls gives a frame that has no line the one from which the recording saw it make the same call, if that is one.
func placedCalls(r *profile.Recording, frames []profile.CrashFrame) []profile.Call {
	calls := make([]profile.Call, len(frames))
	for i := range frames {
		calls[i] = frames[i].Call
	}
	for i := 1; i < len(calls); i++ {
		if calls[i].Tier == profile.JNI || !r.Application.Owns(calls[i].Method) {
			continue
		}
		if seen := callers(r, calls[i].Method, calls[i-1].Name); calls[i].Line == 0 && len(seen) == 1 {
			calls[i].File, calls[i].Line = seen[0].File, seen[0].Line
		}
		break
	}
	return calls
}

func callers(r *profile.Recording, caller profile.Method, callee string) (seen []profile.Call) {
	for _, node := range r.Nodes {
		if node.Parent == profile.EmptyStack || r.Methods[r.Frames[node.Frame].Method].Name != callee {
			continue
		}
		frame := r.Leaf(node.Parent)
		call := profile.Call{Method: r.Methods[frame.Method], Line: frame.Line}
		if call.Name == caller.Name && call.Descriptor == caller.Descriptor && call.Line > 0 && !slices.Contains(seen, call) {
			seen = append(seen, call)
		}
	}
	return seen
}
