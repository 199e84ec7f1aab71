package ui

import (
	"context"
	"strings"
	"testing"
	"time"

	"jtop/internal/monitor/commands/command"
	"jtop/internal/profile"
)

func timedShop() *profile.Recording {
	const ms = time.Millisecond
	total := profile.Method{Name: "com.acme.Cart.total", Descriptor: "(I)J"}
	price := profile.Method{Name: "com.acme.Rules.price\x1b[2J", Descriptor: "()J"}
	untimed := profile.Method{Name: profile.UntimedCaller, Origin: profile.Marker}
	rec := shop(30)
	rec.TimingReport = &profile.TimingReport{
		Methods: []profile.MethodTiming{{
			Method: total, TimedFor: 20 * time.Second, Calls: 1000, Exceptions: 7,
			Total: 3000 * ms, Pure: 1000 * ms, Mean: 3 * ms, P50: 2 * ms, P99: 40 * ms, Max: 90 * ms,
			Histogram: profile.Latencies{{From: 2 * ms, To: 3 * ms, Calls: 980}, {From: 40 * ms, To: 91 * ms, Calls: 20}},
			Callers:   []profile.CallerTiming{{Method: untimed, Calls: 1000, Total: 3000 * ms}},
			Slowest: []profile.SlowCall{{Duration: 90 * ms, Thread: "http-3", Threw: true, Stack: []profile.Call{
				{Method: profile.Method{Name: total.Name, File: "Cart.java"}, Line: 41},
			}, Parts: []profile.CallPart{
				{Kind: profile.AtLock, Site: "com.acme.Stock.take\x1b[2J(Stock.java:7)", Spent: 81 * ms, Stack: []profile.Call{
					{Method: profile.Method{Name: "com.acme.Stock.reserve", File: "Stock.java"}, Line: 19},
				}},
				{Kind: profile.Elsewhere, Spent: 9 * ms},
			}}},
		}, {
			Method: price, Stopped: true, TimedFor: 5 * time.Second, Calls: 4000, Missed: 2, Total: 2000 * ms, Pure: 2000 * ms,
			Callers: []profile.CallerTiming{{Method: total, Calls: 4000, Total: 2000 * ms}},
		}},
		Refused: []profile.Refusal{{Method: profile.Method{Name: "com.acme.Zip.pack"}, Reason: "it is native"}},
	}
	return rec
}

// timingCommands answer with the line that called them.
func timingCommands() (commands []command.Command) {
	for _, name := range []string{"trace", "callees", "untrace", "timings"} {
		commands = append(commands, command.Command{Name: name, Run: func(_ context.Context, call *command.Call) error {
			_, err := call.Out.Write([]byte("ran " + strings.Join(append([]string{name}, call.Args...), " ") + "."))
			return err
		}})
	}
	commands[0].Cost = func([]string) string { return "Discards code." }
	return commands
}

func TestTimingTheSelectedMethodAsksFirst(t *testing.T) {
	s := newSession(t, shop(30), timingCommands()...)
	s.keys("t").want("Only a Java method")
	s.keys("j t").want("Discards code.").keys("n").settle().wantNo("ran trace")
	s.keys("t y").settle().want("ran trace com.acme.pricing.Rules.match(I)", "No method is timed")
	s.keys("t").typeText("Cart.* Rules.*").keys("Enter y").settle().want("ran trace Cart.* Rules.*.")
}

func TestTimingKeys(t *testing.T) {
	s := newSession(t, timedShop(), timingCommands()...).keys("8")
	for keys, ran := range map[string]string{
		"c": "callees com.acme.Cart.total(I)J.", "u": "untrace com.acme.Cart.total(I)J.", "X": "untrace.", "z": "timings reset.",
	} {
		s.keys(keys).settle().want("ran " + ran)
	}
	s.keys("j u y").settle().want("ran trace com.acme.Rules.price")
}

func TestTimingOfASnapshot(t *testing.T) {
	s := newSession(t, timedShop()).keys("8").want("p99 40.0 ms", "not timed: com.acme.Zip.pack: it is native").golden("timing")
	s.keys("Enter").wantSelected(`callee`).want(`price\x1b[2J()  only 5.00 s`, "on http-3, threw")
	s.keys("Enter").want("stopped", "missed 2").wantSelected("Cart.total(int)")
	s.keys("Esc End Enter").want("90.0 ms, ended", "com.acme.Cart.total(Cart.java:41)")
	s.want(`lock at com.acme.Stock.take\x1b[2J(Stock.java:7)`, "com.acme.Stock.reserve(Stock.java:19)", "other")
	s.keys("Esc Esc t").want("needs a running JVM")
}

func TestHeaderWarnsOfSuspendedThreads(t *testing.T) {
	rec := shop(30)
	rec.Status.Suspended = []profile.Thread{{Name: "http-1"}, {Name: "http-2"}}
	newSession(t, rec, timingCommands()...).want("Suspended by jtop", "http-1, http-2")
}
