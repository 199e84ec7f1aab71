package secret

import (
	"slices"

	"jtop/internal/profile"
)

// Shareable returns a recording as it may be saved or sent. Names are cleaned again here, since a recording can come
// from a file that another program wrote.
func Shareable(r *profile.Recording) *profile.Recording {
	shared := *r
	shared.Threads = changed(r.Threads, cleanThread)
	shared.Status.Suspended = changed(r.Status.Suspended, cleanThread)
	shared.ThreadHistory.Facts = changed(r.ThreadHistory.Facts, func(f *profile.ThreadFacts) { cleanJavaThread(&f.Java) })
	shared.ThreadReport = changedCopy(r.ThreadReport, func(report *profile.ThreadReport) {
		report.Threads = changed(report.Threads, func(t *profile.ThreadInfo) {
			cleanThread(&t.Thread)
			t.Java = changedCopy(t.Java, cleanJavaThread)
			t.Members = changed(t.Members, func(member *profile.VirtualThread) { member.Name = Name(member.Name) })
		})
	})
	shared.JVMReport = changedCopy(r.JVMReport, func(jvm *profile.JVMReport) {
		jvm.Command = sharedCommand(jvm.Command)
		jvm.Arguments = changed(jvm.Arguments, func(argument *string) { *argument = sharedArgument(*argument) })
		jvm.Flags = changed(jvm.Flags, func(s *profile.Setting) { s.Value = sharedFlag(s.Name, s.Value) })
		jvm.Properties = changed(jvm.Properties, func(s *profile.Setting) { s.Value = sharedProperty(s.Name, s.Value) })
		jvm.Log = changed(jvm.Log, func(entry *profile.LogEntry) {
			if entry.Kind == profile.LogThread {
				entry.Text = Name(entry.Text)
			}
		})
	})
	shared.TimingReport = changedCopy(r.TimingReport, func(timing *profile.TimingReport) {
		timing.Methods = changed(timing.Methods, func(method *profile.MethodTiming) {
			method.Slowest = changed(method.Slowest, func(call *profile.SlowCall) { call.Thread = Name(call.Thread) })
		})
	})
	shared.DeathReport = changedCopy(r.DeathReport, func(death *profile.DeathReport) {
		death.Crash = changedCopy(death.Crash, func(crash *profile.Crash) {
			crash.Thread, crash.Detail, crash.File = Name(crash.Thread), Text(crash.Detail), Name(crash.File)
		})
	})
	return &shared
}

func cleanThread(t *profile.Thread) { t.Name = Name(t.Name) }

func cleanJavaThread(t *profile.JavaThread) { t.Group, t.Carries = Name(t.Group), Name(t.Carries) }

// changed and changedCopy leave the original as it is: a recording never changes.
func changed[T any](list []T, change func(*T)) []T {
	list = slices.Clone(list)
	for i := range list {
		change(&list[i])
	}
	return list
}

func changedCopy[T any](value *T, change func(*T)) *T {
	if value != nil {
		value = new(*value)
		change(value)
	}
	return value
}
