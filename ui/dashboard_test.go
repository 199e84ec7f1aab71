package ui

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode"

	"github.com/gdamore/tcell/v2"

	"jtop/internal/format"
	"jtop/internal/monitor/commands/command"
	"jtop/internal/profile"
)

// logged returns a command that notes its calls.
func logged(calls *[]string, name, usage, cost string) command.Command {
	return command.Command{
		Name: name, Usage: usage, Cost: func([]string) string { return cost },
		Run: func(_ context.Context, call *command.Call) error {
			*calls = append(*calls, strings.Join(append([]string{name}, call.Args...), " "))
			return nil
		},
	}
}

func wantCalls(t *testing.T, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Fatalf("ran %q, want %q", got, want)
	}
}

func TestCostlyKeysAskFirst(t *testing.T) {
	var calls []string
	s := liveShop(t, logged(&calls, "attach", "", "The JVM will print a warning."), logged(&calls, "precise", "", ""), logged(&calls, "reset", "", ""))
	s.keys("A").want("The JVM will print a warning.").keys("Enter A Esc R n").settle()
	wantCalls(t, calls)
	s.keys("A y").settle().want("attach: done").keys("P").settle().keys("R y").settle()
	wantCalls(t, calls, "attach", "precise", "reset")
}

func TestSlowCommandShowsProgressAndItsError(t *testing.T) {
	reported, release := make(chan bool), make(chan bool)
	s := liveShop(t, command.Command{Name: "precise", Run: func(_ context.Context, call *command.Call) error {
		call.Progress("3 of 9")
		close(reported)
		<-release
		return errors.New("the JVM said no\nand why")
	}})
	s.keys("P")
	<-reported
	s.keys("j").want("precise: 3 of 9").wantSelected("HashMap.hash").keys("/")
	close(release)
	s.settle().wantNo("said no").keys("Esc").want("precise failed", "the JVM said no", "and why")
}

func TestCommandLine(t *testing.T) {
	var calls []string
	start, suspend := logged(&calls, "start", "EVENT [--reset]", ""), logged(&calls, "suspend", "THREAD", "It may hold a lock.")
	start.Takes, suspend.Takes = command.Arguments{Words: []string{"--reset"}, Names: command.Events}, command.Arguments{Names: command.Threads}
	s := liveShop(t, start, suspend)
	s.keys(":").typeText("st").keys("Tab").want(": sta", "start  status")
	s.typeText("r").keys("Tab").want("start EVENT [--reset]", "page-faults").typeText("w").keys("Tab - Tab Enter").settle()
	s.keys(": Up Enter").settle()
	wantCalls(t, calls, "start wall --reset", "start wall --reset")
	calls = nil
	s.keys(":").typeText("su").keys("Tab G Tab").want(`: suspend "GC Thread#0"`).typeText("--yes").keys("Enter").settle()
	wantCalls(t, calls, "suspend GC Thread#0")
	s.keys(":").typeText(`suspend "GC`).keys("Enter").want("a quote is not closed")
	s.keys(":").typeText("nope").keys("Enter").want(`no command "nope"`)
}

func TestEvents(t *testing.T) {
	var calls []string
	liveShop(t, logged(&calls, "start", "", "")).keys("e w").settle().want("wall · last 10 s").keys("e c").settle().want("Cart.total")
	wantCalls(t, calls, "start wall")

	rec := shop(3)
	row := rec.Moments[0].Rows[0]
	row.Event, row.Count, row.Weight = profile.Live, 7, 3<<20
	for i := range rec.Moments {
		rec.Moments[i].Rows = append(rec.Moments[i].Rows, row)
	}
	s := newSession(t, rec).keys("e").wantNo("wall").keys("v").want("3.00 MiB").keys("#").want("7 counted")
	s.keys("A").want("needs a running JVM")
}

func TestHeaderAdmitsTrouble(t *testing.T) {
	rec := shop(5)
	rec.Status.Mode, rec.Status.ModeReason, rec.Status.Exited = profile.ReadOnly, "attach is disabled", true
	rec.Status.Lost, rec.Status.Unfinished = map[string]uint64{"ring full": 1000}, map[profile.Gap]uint64{profile.TooDeep: 90}
	s := liveShop(t).advance(rec).want("read-only", "lost 1.00k", "unfinished 90", "The JVM has exited", "Cart.total")
	s.keys("i").want("attach is disabled", "1000  10.00%  ring full", "90   1.00%  [truncated: too deep]")
}

func TestSnapshotHoldsEverythingAndExportTheWindow(t *testing.T) {
	t.Chdir(t.TempDir())
	liveShop(t).keys("s").settle().want("Saved jtop-4242-").keys("x").want("collapsed").keys("1").settle().want("Saved")
	paths, _ := filepath.Glob("jtop-*")
	slices.SortFunc(paths, func(a, b string) int { return strings.Compare(filepath.Ext(a), filepath.Ext(b)) })
	if len(paths) != 2 {
		t.Fatalf("saved %q", paths)
	}
	window, _ := os.ReadFile(paths[0])
	if !strings.Contains(string(window), "Cart.total") || strings.Contains(string(window), "deflate_slow") {
		t.Errorf("the export should have the window, without the spike before it:\n%s", window)
	}
	everything, err := format.Open(paths[1])
	if err != nil {
		t.Fatal(err)
	}
	newSession(t, everything).want("Cart.total", "deflate_slow")
}

func TestAnExportHasOnlyOwnCodeWhileTheScreenHas(t *testing.T) {
	t.Chdir(t.TempDir())
	s := liveShop(t).keys("a x")
	s.keys(regexp.MustCompile(`(\d) +collapsed`).FindStringSubmatch(s.text())[1]).settle()
	paths, _ := filepath.Glob("*.collapsed")
	if stacks, _ := os.ReadFile(paths[0]); !strings.Contains(string(stacks), "Cart.total") || strings.Contains(string(stacks), "HashMap") {
		t.Errorf("the export has:\n%s", stacks)
	}
}

func TestFailedSaveLosesNothing(t *testing.T) {
	gone := t.TempDir()
	t.Chdir(gone)
	if err := os.Remove(gone); err != nil {
		t.Fatal(err)
	}
	liveShop(t).keys("s").settle().wantNo("Saved").want("jtop-4242-").keys("Esc").want("Cart.total")
}

func TestMouse(t *testing.T) {
	s := liveShop(t)
	clickOn := func(piece string) *session {
		for y, line := range strings.Split(s.text(), "\n") {
			if before, _, found := strings.Cut(line, piece); found {
				s.click(len([]rune(before)), y)
				return s.redraw()
			}
		}
		t.Fatalf("%q is not on screen:\n%s", piece, s.text())
		return nil
	}
	clickOn("TOTAL%").want("TOTAL%▼")
	clickOn("Cart.total").wantSelected("Cart.total")
	clickOn("drill down").want("› Cart.total")
	clickOn("http-22").wantSelected("http-22")
	clickOn("Flame")
	clickOn("Server.serve").want("C1   com.acme.web.Server.serve")
}

func TestNamesStayText(t *testing.T) {
	rec := stacks(map[string]int64{"[red]a[-];x\x1b[2Jy\nz;<b>日本語🙂": 1})
	for _, keys := range []string{"1", "2", "3", "Down Enter"} {
		s := newSession(t, rec).resize(120, 24).keys("> > > " + keys).want("[red]a[-]")
		if keys != "Down Enter" {
			s.want(`x\x1b[2Jy\nz`, "<b>日本語🙂")
		}
		if strings.ContainsFunc(strings.ReplaceAll(s.text(), "\n", ""), unicode.IsControl) {
			t.Errorf("a control character reached the screen: %q", s.text())
		}
	}
}

type colourless struct{ tcell.Screen }

func (colourless) Colors() int { return 0 }

func TestWithoutColourTheSelectionIsReversed(t *testing.T) {
	for keys, selected := range map[string]string{"j": "HashMap.hash", "3 Down": "Thread.run"} {
		s := liveShop(t).keys(keys)
		s.screen.Clear()
		s.draw(colourless{s.screen})
		var reversed strings.Builder
		for i := 5 * 80; i < 24*80; i++ {
			cell, style, _ := s.screen.Get(i%80, i/80)
			ink, paper, attributes := style.Decompose()
			if ink != tcell.ColorDefault || paper != tcell.ColorDefault {
				t.Fatalf("cell %d,%d has a colour", i%80, i/80)
			}
			if attributes&tcell.AttrReverse != 0 {
				reversed.WriteString(cell)
			}
		}
		if !strings.Contains(reversed.String(), selected) || reversed.Len() > 120 {
			t.Errorf("reversed: %q, want only %s", &reversed, selected)
		}
	}
}

func TestPicker(t *testing.T) {
	s := liveShop(t)
	p := newPicker(s.terminal)
	p.show([]profile.RunningJVM{{PID: 4242, Paused: new(time.Second)}}, time.Unix(10, 0), nil)
	p.show([]profile.RunningJVM{
		{PID: 7, User: "kafka", Name: "kafka.Kafka", Command: "kafka.Kafka server.properties", CPU: 3, Threads: 64, Problem: "permission denied"},
		{PID: 4242, User: "shop", Name: "com.acme.Shop", JDK: "21.0.10", CPU: 163, HeapUsed: 1 << 30, HeapMax: 4 << 30, Threads: 212, Paused: new(1280 * time.Millisecond)},
	}, time.Unix(12, 0), nil)
	p.press(keyEvent("j"))
	s.screen.Clear()
	p.draw(s.screen)
	s.golden("picker")
	p.press(keyEvent("Enter"))
	if p.pid != 7 || s.quits != 1 {
		t.Errorf("picked %d", p.pid)
	}
}

func (d *dashboard) keySections() []keySection {
	sections := []keySection{d.commonKeys()}
	for _, feature := range d.features {
		for _, v := range slices.Concat(feature.tabs, feature.details) {
			sections = append(sections, documented(v.title(), v.keys()))
		}
	}
	return sections
}

func TestNoKeyHidesAGlobalOne(t *testing.T) {
	s := liveShop(t)
	global := map[string]string{}
	check := func(where string, bindings []binding, areGlobal bool) {
		for _, b := range bindings {
			for key := range strings.FieldsSeq(b.keys) {
				if other, taken := global[key]; taken && key != "Esc" && other != b.help {
					t.Errorf("%s: %s hides %q", where, key, other)
				}
				if areGlobal {
					global[key] = b.help
				}
			}
		}
	}
	check("everywhere", s.globalKeys(), true)
	for _, section := range s.keySections()[1:] {
		check(section.title, section.bindings, false)
	}
}

func TestDocsListTheKeys(t *testing.T) {
	const marker = "<!-- The rest is written by: go test ./ui -update -->\n"
	path := filepath.Join(testdata, "..", "..", "docs", "keys.md")
	page, err := os.ReadFile(path)
	prose, _, found := strings.Cut(string(page), marker)
	if !found {
		t.Fatalf("%s has no marker: %v", path, err)
	}
	var tables strings.Builder
	for _, section := range liveShop(t).keySections() {
		if len(section.bindings) > 0 {
			fmt.Fprintf(&tables, "\n## %s\n\n| Key | Action |\n|---|---|\n", section.title)
		}
		for _, b := range section.bindings {
			fmt.Fprintf(&tables, "| `%s` | %s |\n", strings.ReplaceAll(b.keys, " ", "` `"), strings.ReplaceAll(b.help, "|", `\|`))
		}
	}
	compareGolden(t, path, prose+marker+tables.String())
}
