package ui

import (
	"cmp"
	"context"
	"strings"
	"testing"
	"testing/fstest"

	"jtop/internal/monitor/commands/command"
	"jtop/internal/profile"
	"jtop/internal/profile/history"
	"jtop/internal/source"
)

// liveShop opens a live dashboard on the shop after 40 seconds.
func liveShop(t *testing.T, commands ...command.Command) *session {
	t.Helper()
	idle := command.Command{Name: "status", Summary: "say how things are", Run: func(context.Context, *command.Call) error { return nil }}
	return newSession(t, shop(40), append(commands, idle)...)
}

// stacks returns a recording as another tool would give it: "a;b" stands for a stack, with its weight.
func stacks(weights map[string]int64) *profile.Recording {
	r := history.NewRecorder(shopStart)
	r.Target.Name = "other.collapsed"
	for stack, weight := range weights {
		var frames []profile.FrameID
		for name := range strings.SplitSeq(stack, ";") {
			frames = append([]profile.FrameID{r.PlainFrame(profile.Method{Name: name})}, frames...)
		}
		r.Add(profile.Key{Stack: r.Stack(frames), Thread: r.Thread(profile.Thread{}), Event: profile.Samples}, 1, weight)
	}
	return r.Recording()
}

func TestProfileScreens(t *testing.T) {
	for name, keys := range map[string]string{
		"methods": "", "method": "Enter", "tree": "2", "tree-bottom-up": "2 u h", "flame": "3 Down Down",
		"rewind": "[ [ [", "compare": "b [ [ [", "help": "?", "events": "e", "packages": "g g n",
	} {
		t.Run(name, func(t *testing.T) { liveShop(t).keys(keys).golden(name) })
	}
	liveShop(t).resize(160, 36).golden("methods-wide")
}

func TestSelectionStaysOnItsMethod(t *testing.T) {
	s := newSession(t, shop(15), liveShop(t).commands...)
	s.keys("j").wantSelected("HashMap.hash")
	s.advance(shop(25)).want("deflate_slow").wantSelected("HashMap.hash")
	s.keys(">").want("TOTAL%▼").wantSelected("HashMap.hash")
	s.keys("Home").wantSelected("Thread.run")
	s.keys("r").want("TOTAL%▲").wantSelected("trim_queue")
}

func TestDrillDownAndBack(t *testing.T) {
	s := liveShop(t).keys("Enter").want("Methods › Rules.match", "C2 81.8%", "C1 18.2%")
	s.keys("Enter Enter").want("Rules.match › Cart.total › Server.serve")
	s.keys("Esc Esc Tab").wantSelected("HashMap.hash")
	s.keys("Tab Tab j Enter").want("· http-22").wantSelected("HashMap.hash").wantNo("trim_queue")
	s.keys("Esc").want("all threads", "trim_queue")
}

func TestFilter(t *testing.T) {
	s := liveShop(t).keys("/").typeText("MATCH").want("match(int)", "match(String)").wantNo("Cart.total")
	s.typeText("q").want(`No method has "MATCHq"`)
	s.keys("Backspace Enter").want("/MATCH").wantNo("Cart.total")
	s.keys("Esc").want("Cart.total")
	if s.quits != 0 {
		t.Error("a typed q quit")
	}
}

func TestPauseAndRewindHoldWhileSamplingGoesOn(t *testing.T) {
	s := newSession(t, shop(15), liveShop(t).commands...)
	s.keys("Space").advance(shop(25)).want("PAUSED").wantNo("deflate_slow")
	s.keys("Space").want("deflate_slow")
	s.advance(shop(40)).wantNo("deflate_slow")
	s.keys("[ [ [ -").want("14:00:20–14:00:25", "173%").wantSelected("deflate_slow")
	s.advance(shop(90)).want("14:00:20–14:00:25").keys("3").want("deflate_slow")
	s.keys("{").want("14:00:00–14:00:05")
	s.keys("L").want("last 5 s").wantNo("deflate_slow")
	s.keys("+ + + + + +").want("all 90 s")
}

func TestTree(t *testing.T) {
	s := liveShop(t).keys("2").want("Rules.match(int)").wantNo("HashMap.hash")
	s.keys("h").wantSelected("Rules.match(int)").keys("Right").want("HashMap.hash")
	s.keys("Left Left").wantSelected("Cart.total").keys("Enter").wantNo("Rules.match(int)")
	s.advance(shop(41)).wantSelected("Cart.total").wantNo("Rules.match(int)")
	s.keys("/").typeText("hash").keys("Enter").wantSelected("HashMap.hash")
	s.keys("m").want("Tree › HashMap.hash")
}

func TestFlame(t *testing.T) {
	s := liveShop(t).keys("3 h").want("20.4% 1.50 s  self 20.4%  inl  java.util.HashMap.hash")
	s.keys("Up Up Right").want("Rules.match(String)")
	s.keys("Enter").wantNo("Cart.total").advance(shop(45)).wantNo("Cart.total")
	s.keys("Esc").want("Cart.total")
	s.keys("/").typeText("match").keys("Enter").want("matches 85.0%")
	s.keys("N m").want("Flame › Rules.match", "match(int)")
}

func TestFlameColoursWhatGrewAndShrank(t *testing.T) {
	base := stacks(map[string]int64{"m.Main.run;m.A.grew": 100, "m.Main.run;m.B.same": 100, "m.Main.run;m.C.shrank": 900})
	s := newSessionWith(t, Options{Base: base}, stacks(map[string]int64{"m.Main.run;m.A.grew": 600, "m.Main.run;m.B.same": 105, "m.Main.run;m.C.shrank": 300}))
	s.keys("3 h").want("+42.9% vs base").keys("Home")
	for x, fill := range map[int]int{2: grownFills[3], 50: neutralFill, 77: shrunkFills[2]} {
		if _, style, _ := s.screen.Get(x, 5); style != paint(16, fill) {
			t.Errorf("column %d is not colour %d:\n%s", x, fill, s.text())
		}
	}
}

func TestCompareWithAFileThatHasNoDescriptors(t *testing.T) {
	base := stacks(map[string]int64{"com.acme.pricing.Rules.match": 50, "com.acme.Old.way": 50})
	s := newSessionWith(t, Options{Base: base}, shop(10)).want("vs base file")
	s.wantSelected("-50.0").wantSelected("gone").wantSelected("Old.way")
	s.keys("/").typeText("match").wantSelected("+14.6")
}

func TestLinesAppearInTheirSource(t *testing.T) {
	sources := &source.Finder{}
	sources.Add(fstest.MapFS{"src/com/acme/pricing/Rules.java": {Data: []byte(
		"package com.acme.pricing;\r\n\r\nclass Rules {\r\n\tboolean match(int id) {\r\n\t\tboolean hit = false;\r\n" +
			"\t\tfor (Rule rule : rules) {\r\n\t\t\thit |= rule.ids.contains(id);\r\n\t\t}\r\n\t\treturn hit;\r\n\t}\r\n}\r\n")}})
	s := newSessionWith(t, Options{Sources: sources}, shop(10)).resize(110, 26)
	s.keys("Enter").settle().keys("Tab Tab").wantSelected("hit |= rule.ids.contains(id);").golden("method-source")
	s.keys("Backtab Enter").settle().want("not in --source")
}

func TestEmptyViewsSayWhy(t *testing.T) {
	rec := shop(0)
	rec.Status.Events, rec.Status.Problem = nil, "eBPF is not allowed here"
	s := newSession(t, rec, liveShop(t).commands...)
	for _, tab := range []string{"1", "2", "3"} {
		s.keys(tab + " Down Enter h m Right")
		if strings.Count(s.text(), rec.Status.Problem) != 2 {
			t.Errorf("the header and the view should both give the reason:\n%s", s.text())
		}
	}
}

func TestAFunctionWithoutASymbolGoesByTheOneThatItWorksFor(t *testing.T) {
	r := history.NewRecorder(shopStart)
	add := func(weight int64, innermostFirst ...string) {
		var frames []profile.FrameID
		for _, name := range innermostFirst {
			file, _, _ := strings.Cut(name, "+")
			file = cmp.Or(map[string]string{"deflate": "libz.so", "inflate": "libz.so", "start_thread": "libc.so"}[name], file)
			frames = append(frames, r.PlainFrame(profile.Method{Name: name, File: file, Origin: profile.Native}))
		}
		r.Add(profile.Key{Stack: r.Stack(frames), Thread: r.Thread(profile.UnknownThread)}, 1, weight)
	}
	add(9, "libz.so+0x49", "libz.so+0x58", "deflate", "start_thread")
	add(2, "libz.so+0x49", "inflate", "start_thread")
	add(1, "libjvm.so+0x70", "start_thread")
	r.Seal(1)
	s := newSession(t, r.Recording()).wantSelected("in deflate  libz.so+0x49").want("in deflate  libz.so+0x58", "libjvm.so+0x70").wantNo("in start_thread")
	s.keys("/").typeText("deflate").keys("Enter").want("libz.so+0x49").wantNo("libjvm")
}
