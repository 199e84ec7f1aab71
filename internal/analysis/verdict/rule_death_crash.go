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
	case "":
		f.say("The hs_err file lacks the line that names the error.")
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
	// A native method has no line, and its caller does.
	site := slices.IndexFunc(crash.Frames, func(c profile.CrashFrame) bool { return c.Tier != profile.JNI && r.Application.Owns(c.Method) })
	f.sayFrames(crash, site)
	if site >= 0 && !crash.Sent {
		f.place(r, crash.Frames, site)
	}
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
	case crash.Error == "SIGBUS":
		f.Advice = "Look for a mapped file that was cut short or replaced, or whose disk is full. That is the usual cause of SIGBUS."
	case slices.ContainsFunc(crash.Frames[:min(len(crash.Frames), 4)], func(c profile.CrashFrame) bool { return contains(c.Name, "Unsafe") }):
		f.Advice = "Check the address that is given to Unsafe: its memory may have been freed or unmapped."
	case top.Origin == profile.Native && !slices.ContainsFunc(crash.Frames[:min(len(crash.Frames), 2)], profile.CrashFrame.InJVM):
		f.Advice = "Check what the native code is given, and update its library. -Xcheck:jni finds misuse of JNI."
	}
	switch top := crash.Frames[0]; top.Origin {
	case profile.Native:
		f.Title += " in " + top.File
	case profile.Java:
		f.Title += " in Java code"
	case profile.Stub:
		f.Title += " in one of its stubs"
	default:
	}
}

// sayFrames lists the innermost frames, and the application's if that lies further out.
func (f *Finding) sayFrames(crash *profile.Crash, site int) {
	const shown = 6
	if len(crash.Frames) == 0 {
		f.say("The hs_err file has no frames.")
		return
	}
	f.say("The thread %s was in:", cmp.Or(crash.Thread, "that crashed"))
	for i, frame := range crash.Frames {
		switch {
		case i >= shown && i != site:
			if i == shown {
				f.say("  …")
			}
		case frame.Origin == profile.Native && !strings.HasPrefix(frame.Name, frame.File):
			f.say("  %s (%s)", frame.Name, frame.File)
		case frame.Line > 0:
			f.say("  %s", frame.Spelled())
		default:
			f.say("  %s", frame.Name)
		}
	}
}

// place sets the site. A frame without a line gets the one from which the samples saw it make the same call.
func (f *Finding) place(r *profile.Recording, frames []profile.CrashFrame, site int) {
	frame := frames[site]
	f.Focus.Site = frame.Call
	if frame.Line > 0 {
		return
	}
	if seen := callers(r, frame.Method, frames[max(site-1, 0)].Name); site > 0 && len(seen) == 1 {
		f.Focus.Site, f.Basis = seen[0], Inferred
		f.say("An hs_err file has no lines. In the samples, only line %d makes that call.", seen[0].Line)
	} else if frame.BCI >= 0 {
		f.say("An hs_err file has no lines. `javap -p -l` gives the one for bytecode %d of %s.", frame.BCI, frame.Name)
	}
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
