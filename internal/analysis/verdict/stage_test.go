package verdict

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"jtop/internal/analysis/waits"
	"jtop/internal/profile"
	"jtop/internal/profile/history"
)

// stage makes up a recording, second by second.
type stage struct {
	*history.Recorder
	second int
	report *profile.ThreadReport
	stacks []profile.StackID
}

// record runs a script for each second, on a JVM that otherwise does nothing.
func record(seconds int, script func(*stage)) *profile.Recording {
	s := &stage{Recorder: history.NewRecorder(time.Unix(0, 0))}
	s.Status.Events = []profile.Event{profile.CPU}
	for ; s.second < seconds; s.second++ {
		s.report, s.stacks = &profile.ThreadReport{}, nil
		s.Vitals = profile.Vitals{
			Heap: profile.HeapVitals{Used: 100 * mib, Live: 50 * mib, Max: 4096 * mib, RSS: 200 * mib},
			JVM:  profile.JVMVitals{Classes: 5000, Descriptors: 20},
		}
		script(s)
		s.Vitals.Threads.Total = 20 + len(s.report.Threads)
		waits.FindStalls(s.report, nil)
		s.report.Deadlocks = s.report.WaitCycles()
		s.AddThreads(s.second+1, s.report, s.stacks)
		s.Seal(s.second + 1)
	}
	return s.Recording()
}

// stack interns calls such as "com.acme.Cart.total:41", innermost first. A name with two colons is the JVM's,
// and the line -1 marks a native method.
func (s *stage) stack(calls string) profile.StackID {
	var frames []profile.FrameID
	for _, call := range strings.Fields(calls) {
		method, line := profile.Method{Name: call, Origin: profile.Native}, 0
		if !strings.Contains(call, "::") {
			name, number, _ := strings.Cut(call, ":")
			class, _, _ := strings.Cut(short(name), ".")
			method = profile.Method{Name: name, File: class + ".java"}
			line, _ = strconv.Atoi(number)
		}
		frame := profile.Frame{Method: s.Method(method), Line: int32(max(line, 0))}
		if line < 0 {
			frame.Tier = profile.JNI
		}
		frames = append(frames, s.Frame(frame))
	}
	return s.Stack(frames)
}

func (s *stage) sample(event profile.Event, weight int64, calls string) {
	s.Add(profile.Key{Stack: s.stack(calls), Thread: s.Thread(profile.Thread{Name: "exec-1", TID: 1}), Event: event}, 1, weight)
}

func (s *stage) burn(cores float64, calls string) { s.sample(profile.CPU, int64(cores*1e9), calls) }

// threads adds threads that are alike, and returns them. Their OS ids count from 1.
func (s *stage) threads(n int, pool string, state profile.State, calls string) []profile.ThreadInfo {
	id := s.stack(calls)
	s.stacks, s.report.Stacks = append(s.stacks, id), append(s.report.Stacks, s.Calls(s.AppendFrames(nil, id)))
	for range n {
		tid := len(s.report.Threads) + 1
		s.report.Threads = append(s.report.Threads, profile.ThreadInfo{
			Thread: profile.Thread{Name: fmt.Sprintf("%s-%d", pool, tid), TID: tid}, Role: profile.AppThread, State: state, Stack: len(s.stacks),
		})
	}
	return s.report.Threads[len(s.report.Threads)-n:]
}

func stall(threads []profile.ThreadInfo, on profile.WaitReason, peer string, lasted time.Duration) {
	for i := range threads {
		threads[i].Stall = profile.Stall{On: on, Peer: peer, For: lasted}
	}
}

func work(threads []profile.ThreadInfo, work profile.Work) {
	for i := range threads {
		threads[i].Work = work
	}
}

func (s *stage) await(threads []profile.ThreadInfo, kind profile.WaitKind, address uint64, owner int) {
	s.report.Locks = append(s.report.Locks, profile.LockInfo{Kind: kind, Class: "java.lang.Object", Address: address, Owner: owner})
	for i := range threads {
		threads[i].Lock = len(s.report.Locks)
	}
}

func (s *stage) elapsed() time.Duration { return time.Duration(s.second) * time.Second }

func textOf(v Verdict) string {
	var text strings.Builder
	v.WriteText(&text)
	return text.String()
}

// expect checks that the only finding above a note is of a rule, at a site, and says some things.
func expect(t *testing.T, v Verdict, rule, site string, phrases ...string) {
	t.Helper()
	text, worst := textOf(v), v.Worst()
	others := slices.ContainsFunc(v.Findings, func(f Finding) bool { return f.Severity > Note && f.Rule != rule })
	unsaid := slices.ContainsFunc(phrases, func(phrase string) bool { return !strings.Contains(text, phrase) })
	if worst == nil || others || unsaid || !strings.HasSuffix(worst.Site, site) {
		t.Errorf("want only %s at %s, with %q:\n%s", rule, site, phrases, text)
	}
}

func expectQuiet(t *testing.T, v Verdict) {
	t.Helper()
	if v.Worst() != nil {
		t.Errorf("a false alarm:\n%s", textOf(v))
	}
}

func now(recording *profile.Recording) Verdict { return At(recording, recording.End()) }
