package ui

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gdamore/tcell/v2"

	"jtop/internal/monitor/commands/command"
	"jtop/internal/profile"
	"jtop/internal/testing/leaks"
)

func TestMain(m *testing.M) {
	costPatience = time.Minute // so that a question is on screen after its key, however loaded the machine is
	leaks.Main(m)
}

type funcSource struct {
	recording func() *profile.Recording
	commands  command.Set
}

func (s funcSource) Recording() *profile.Recording { return s.recording() }
func (s funcSource) Commands() command.Set         { return s.commands }

// keyboard is a screen whose events are the keys that it was given.
type keyboard struct {
	tcell.Screen
	keys     []string
	restored bool
}

func (k *keyboard) Fini() { k.restored = true }

func (k *keyboard) ChannelEvents(events chan<- tcell.Event, quit <-chan struct{}) {
	for _, key := range k.keys {
		select {
		case <-time.After(time.Second):
			events <- keyEvent(key)
		case <-quit:
		}
	}
}

// runWithKeys runs a whole dashboard, with a key each second.
func runWithKeys(t *testing.T, from Source, keys string) error {
	t.Helper()
	screen := &keyboard{Screen: tcell.NewSimulationScreen("UTF-8"), keys: strings.Fields(keys)}
	err := run(t.Context(), func() (tcell.Screen, error) { return screen, screen.Init() }, from, Options{})
	if !screen.restored {
		t.Error("the terminal was not restored")
	}
	return err
}

// inBubble runs a test on a simulated clock. Signals are set up outside it, because their goroutine never ends.
func inBubble(t *testing.T, test func(*testing.T)) {
	t.Helper()
	if err := runLoop(t.Context(), func() (tcell.Screen, error) { return &keyboard{}, nil }, func(*eventLoop) {}); err != nil {
		t.Fatal(err)
	}
	synctest.Test(t, test)
}

func TestQuitWaitsForNoCommandAndNoSource(t *testing.T) {
	defer func(patience time.Duration) { costPatience = patience }(costPatience)
	costPatience = 20 * time.Millisecond
	for _, quit := range []string{"q", "Ctrl-C"} {
		inBubble(t, func(t *testing.T) {
			hung, rec := make(chan bool), shop(30)
			defer close(hung)
			var asked atomic.Bool
			from := funcSource{
				recording: func() *profile.Recording {
					if asked.Swap(true) {
						<-hung
					}
					return rec
				},
				commands: command.Set{
					{Name: "precise", Run: func(context.Context, *command.Call) error { <-hung; return nil }},
					{Name: "attach", Cost: func([]string) string { <-hung; return "" }},
				},
			}
			// Nothing that hangs is let go before this returns.
			if err := runWithKeys(t, from, "P A Space Space L "+quit); err != nil {
				t.Errorf("%s ended the dashboard with %v", quit, err)
			}
		})
	}
}

func TestAPanicAnywhereComesBackWithItsStack(t *testing.T) {
	broken := shop(30)
	broken.Nodes = broken.Nodes[:1]
	var asked atomic.Bool
	commands := command.Set{
		{Name: "precise", Run: func(context.Context, *command.Call) error { panic("in a command") }},
		{Name: "attach", Cost: func([]string) string { panic("in a cost") }},
	}
	sound := func() *profile.Recording { return shop(3) }
	for _, test := range []struct {
		keys, want string
		recording  func() *profile.Recording
	}{
		{"P", "in a command", sound},
		{"A", "in a cost", sound},
		{"", "index out of range", func() *profile.Recording { return broken }},
		{"", "in the source", func() *profile.Recording {
			if asked.Swap(true) {
				panic("in the source")
			}
			return sound()
		}},
	} {
		inBubble(t, func(t *testing.T) {
			err := runWithKeys(t, funcSource{test.recording, commands}, test.keys)
			if !errors.Is(err, ErrPanic) || !strings.Contains(err.Error(), test.want) || !strings.Contains(err.Error(), ".go:") {
				t.Errorf("want a panic %s, got: %v", test.want, err)
			}
		})
	}
}

func TestMouseButtonsAndWheel(t *testing.T) {
	s, l := liveShop(t), &eventLoop{}
	y := slices.IndexFunc(strings.Split(s.text(), "\n"), func(line string) bool { return strings.Contains(line, "Cart.total") })
	send := func(masks ...tcell.ButtonMask) *session {
		for _, mask := range masks {
			l.handle(s.dashboard, tcell.NewEventMouse(40, y, mask, 0))
		}
		return s.redraw()
	}
	send(tcell.ButtonPrimary, tcell.WheelDown).wantSelected("HashMap.hash")
	send(tcell.ButtonNone).wantSelected("Cart.total")
	l.mouse.clicked = time.Now().Add(time.Hour) // however slow the machine is, the next click comes soon after
	send(tcell.ButtonPrimary, tcell.ButtonNone).want("› Cart.total")
	send(tcell.ButtonSecondary, tcell.ButtonNone).wantNo("› Cart.total")
}

func TestAnyInputAtAnySizeLeavesEveryViewWorking(t *testing.T) {
	t.Chdir(t.TempDir())
	recordings := []*profile.Recording{
		shop(0), shop(1), shop(30), jammedShop(5), leakingShop(40), timedShop(), servingShop(), oddShop(),
		stacks(map[string]int64{"a;b;a": 1, "c": 0}),
	}
	masks := []tcell.ButtonMask{0, 0, 0, tcell.Button1, tcell.Button1, tcell.Button2, tcell.Button3, tcell.WheelUp, tcell.WheelDown, tcell.WheelLeft}
	var calls []string
	for seed := range uint64(20 * len(recordings)) {
		random, l := rand.New(rand.NewPCG(seed, 0)), &eventLoop{}
		s := newSession(t, recordings[int(seed)%len(recordings)], []command.Command{logged(&calls, "status", "", "")}[:seed%2]...)
		s.selectTab(int(seed) / len(recordings) % len(s.tabs))
		x, y := 0, 0
		for range 60 {
			switch kind := random.IntN(20); {
			case kind < 12: // mostly the view's own keys, which lead on to the other views
				bindings := s.bindings()
				if own := s.view().keys(); kind < 8 && len(own) > 0 {
					bindings = own
				}
				l.handle(s.dashboard, keyEvent(strings.Fields(bindings[random.IntN(len(bindings))].keys)[0]))
			case kind < 13:
				l.handle(s.dashboard, tcell.NewEventKey(tcell.KeyRune, []rune("a1 日\u0301")[random.IntN(5)], tcell.ModAlt*tcell.ModMask(random.IntN(2))))
			case kind < 18:
				if kind == 17 {
					x, y = random.IntN(100)-5, random.IntN(40)-5
				}
				l.handle(s.dashboard, tcell.NewEventMouse(x, y, masks[random.IntN(len(masks))], 0))
			case kind < 19:
				s.screen.SetSize(random.IntN(130), random.IntN(36))
			default:
				s.advance(recordings[random.IntN(len(recordings))])
			}
			s.settle()
		}
		s.overlays = nil
		s.resize(80, 24).keys("?").want("Keys")
	}
}

// countingScreen counts the cells that it is given.
type countingScreen struct {
	tcell.Screen
	cells int
}

func (c *countingScreen) Put(x, y int, s string, style tcell.Style) (string, int) {
	c.cells++
	return c.Screen.Put(x, y, s, style)
}

func TestOnlyCellsThatChangeReachTheTerminal(t *testing.T) {
	s := liveShop(t).settle().keys("j k")
	counted := &countingScreen{Screen: s.screen}
	s.frame.Screen = counted
	s.redraw()
	if counted.cells != 0 {
		t.Errorf("the same screen again sent %d cells", counted.cells)
	}
	s.keys("j").wantSelected("HashMap.hash")
	if counted.cells != 2*80 {
		t.Errorf("moving the selection sent %d cells, want two rows", counted.cells)
	}
}
