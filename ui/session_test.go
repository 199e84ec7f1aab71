package ui

import (
	"flag"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gdamore/tcell/v2"
	"github.com/google/go-cmp/cmp"

	"jtop/internal/monitor/commands/command"
	"jtop/internal/profile"
)

var update = flag.Bool("update", false, "rewrite golden files")

// testdata is absolute, because some tests change folder.
var testdata, _ = filepath.Abs("testdata")

// session drives a dashboard on a simulated screen. The test's goroutine is the event loop.
type session struct {
	*dashboard
	t      *testing.T
	screen tcell.SimulationScreen
	frame  *frame

	mutex     sync.Mutex
	published *profile.Recording
	offered   command.Set
	quits     int
}

// newSession opens an 80x24 dashboard. It is live if it has any command.
func newSession(t *testing.T, rec *profile.Recording, commands ...command.Command) *session {
	t.Helper()
	return newSessionWith(t, Options{}, rec, commands...)
}

func newSessionWith(t *testing.T, options Options, rec *profile.Recording, commands ...command.Command) *session {
	t.Helper()
	s := &session{t: t, screen: tcell.NewSimulationScreen("UTF-8"), published: rec, offered: commands}
	if err := s.screen.Init(); err != nil {
		t.Fatal(err)
	}
	s.frame = newFrame(s.screen)
	s.dashboard = newDashboard(t.Context(), s, options, terminal{quit: func() { s.quits++ }, suspend: func() {}, fail: func(err error) { t.Error(err) }})
	t.Cleanup(s.working.Wait)
	return s.resize(80, 24)
}

func (s *session) Commands() command.Set { return s.offered }

func (s *session) Recording() *profile.Recording {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.published
}

// publish changes what the source has. A command may call it.
func (s *session) publish(rec *profile.Recording) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.published = rec
}

// advance lets a second pass, after which the source has the given recording.
func (s *session) advance(rec *profile.Recording) *session {
	s.publish(rec)
	s.fetch()()
	return s.redraw()
}

func (s *session) resize(width, height int) *session {
	s.screen.SetSize(width, height)
	return s.redraw()
}

func (s *session) redraw() *session {
	s.catchUp()
	s.frame.Clear()
	s.draw(s.frame)
	s.frame.Show()
	return s
}

// keys presses keys by the names that bindings use, apart by spaces: "j j Enter".
func (s *session) keys(names string) *session {
	for name := range strings.FieldsSeq(names) {
		s.press(keyEvent(name))
		s.redraw()
	}
	return s
}

func keyEvent(name string) *tcell.EventKey {
	for key, known := range tcell.KeyNames {
		if known == name {
			return tcell.NewEventKey(key, 0, 0)
		}
	}
	if name == "Space" {
		name = " "
	}
	return tcell.NewEventKey(tcell.KeyRune, []rune(name)[0], 0)
}

func (s *session) typeText(typed string) *session {
	for _, r := range typed {
		s.press(tcell.NewEventKey(tcell.KeyRune, r, 0))
		s.redraw()
	}
	return s
}

// settle waits until all work in the background has ended.
func (s *session) settle() *session {
	s.t.Helper()
	for len(s.tasks) > 0 || s.verdicts.busy {
		select {
		case do := <-s.posted:
			do()
		case <-time.After(time.Minute):
			s.t.Fatalf("%v or the verdict never ended", s.tasks)
		}
	}
	return s.redraw()
}

func screenText(screen tcell.Screen) string {
	var all strings.Builder
	width, height := screen.Size()
	for y := range height {
		var line strings.Builder
		for x := 0; x < width; {
			cell, _, cells := screen.Get(x, y)
			line.WriteString(cell)
			x += max(1, cells)
		}
		all.WriteString(strings.TrimRight(line.String(), " ") + "\n")
	}
	return all.String()
}

func (s *session) text() string { return screenText(s.screen) }

// want checks that each piece of text is on screen.
func (s *session) want(pieces ...string) *session {
	s.t.Helper()
	for _, piece := range pieces {
		if !strings.Contains(s.text(), piece) {
			s.t.Fatalf("%q is not on screen:\n%s", piece, s.text())
		}
	}
	return s
}

func (s *session) wantNo(pieces ...string) *session {
	s.t.Helper()
	for _, piece := range pieces {
		if strings.Contains(s.text(), piece) {
			s.t.Fatalf("%q is on screen:\n%s", piece, s.text())
		}
	}
	return s
}

// wantSelected checks that the highlighted row has a piece of text.
func (s *session) wantSelected(piece string) *session {
	s.t.Helper()
	width, _ := s.screen.Size()
	for y, line := range strings.Split(s.text(), "\n") {
		for x := range width {
			if _, style, _ := s.screen.Get(x, y); style == styleSelected && strings.Contains(line, piece) {
				return s
			}
		}
	}
	s.t.Fatalf("%q is not selected:\n%s", piece, s.text())
	return s
}

// golden compares the screen with testdata/NAME.txt, which -update rewrites.
func (s *session) golden(name string) *session {
	s.t.Helper()
	compareGolden(s.t, filepath.Join(testdata, name+".txt"), s.text())
	return s
}

func compareGolden(t *testing.T, path, got string) {
	t.Helper()
	if *update {
		if err := os.WriteFile(path, []byte(got), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	want, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(string(want), got); diff != "" {
		t.Errorf("%s is stale; go test ./ui -update rewrites it (-want +got):\n%s", filepath.Base(path), diff)
	}
}
