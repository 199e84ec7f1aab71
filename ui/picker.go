package ui

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/gdamore/tcell/v2"

	"jtop/internal/profile"
	"jtop/internal/text"
)

// picker lists the host's JVMs.
type picker struct {
	table    table[profile.RunningJVM, int]
	terminal terminal
	surface  *surface
	pid      int // of the JVM picked

	listed time.Time
	paused map[int]time.Duration // each JVM's total at that time
	pauses map[int]float64       // its percentage of the time since the list before
}

// Pick lets the user choose among the running JVMs. It returns 0 if the user quits.
func Pick(ctx context.Context, list func() ([]profile.RunningJVM, error)) (pid int, err error) {
	err = runLoop(ctx, openScreen, func(l *eventLoop) {
		p, posted := newPicker(l.terminal), make(chan func())
		go p.watch(l.ctx, list, posted)
		l.run(p, posted)
		pid = p.pid
	})
	return pid, err
}

// watch posts the list of JVMs every two seconds.
func (p *picker) watch(ctx context.Context, list func() ([]profile.RunningJVM, error), posted chan<- func()) {
	defer p.terminal.catchPanic()
	for ctx.Err() == nil {
		jvms, err := list()
		select {
		case posted <- func() { p.show(jvms, time.Now(), err) }:
		case <-ctx.Done():
		}
		select {
		case <-time.After(2 * time.Second):
		case <-ctx.Done():
		}
	}
}

func newPicker(terminal terminal) *picker {
	type row = profile.RunningJVM
	p := &picker{terminal: terminal}
	p.table = table[row, int]{key: func(jvm row) int { return jvm.PID }, empty: "Looking for JVMs…", sortBy: 2}
	p.table.columns = []column[row]{
		{title: "PID", width: 7, right: true, text: func(j row) string { return strconv.Itoa(j.PID) }, compare: func(a, b row) int { return a.PID - b.PID }},
		{title: "USER", width: 9, text: func(j row) string { return j.User }, compare: func(a, b row) int { return strings.Compare(a.User, b.User) }},
		{title: "CPU%", width: 5, right: true, text: func(j row) string { return fmt.Sprintf("%.0f", j.CPU) }, compare: func(a, b row) int { return cmp.Compare(b.CPU, a.CPU) }},
		{title: "HEAP", width: 19, right: true, text: heapOf, compare: func(a, b row) int { return cmp.Compare(b.HeapUsed, a.HeapUsed) }},
		{width: 10, needs: 110, draw: func(c canvas, j row) { share := text.Share(j.HeapUsed, j.HeapMax); c.gauge(share, pressure(share)) }},
		{title: "GC%", width: 4, right: true, text: p.pausesOf, compare: func(a, b row) int { return cmp.Compare(p.pauses[b.PID], p.pauses[a.PID]) }},
		{title: "THREADS", width: 7, right: true, text: func(j row) string { return strconv.Itoa(j.Threads) }, compare: func(a, b row) int { return b.Threads - a.Threads }},
		{title: " JDK", width: 10, text: func(j row) string { return " " + j.JDK }},
		{title: "UP", width: 7, needs: 100, text: func(j row) string { return text.Duration(time.Since(j.Started)) }},
		{title: "MAIN", draw: drawMain, compare: func(a, b row) int { return strings.Compare(a.Name, b.Name) }},
	}
	return p
}

func heapOf(jvm profile.RunningJVM) string {
	if jvm.HeapMax == 0 {
		return "?"
	}
	return text.Bytes(jvm.HeapUsed) + " / " + text.Bytes(jvm.HeapMax)
}

func drawMain(c canvas, jvm profile.RunningJVM) {
	x := c.text(0, 0, text.Shorten(jvm.Name, c.width), styleBold)
	_, arguments, _ := strings.Cut(jvm.Command, " ")
	c.text(x+1, 0, arguments, styleDim)
}

func (p *picker) pausesOf(jvm profile.RunningJVM) string {
	if percent, known := p.pauses[jvm.PID]; known {
		return fmt.Sprintf("%.0f", percent)
	}
	return "-"
}

func (p *picker) show(jvms []profile.RunningJVM, now time.Time, err error) {
	before := p.paused
	p.paused, p.pauses = map[int]time.Duration{}, map[int]float64{}
	for _, jvm := range jvms {
		if jvm.Paused == nil {
			continue
		}
		if then, known := before[jvm.PID]; known {
			p.pauses[jvm.PID] = min(100*text.Share(int64(max(*jvm.Paused-then, 0)), int64(now.Sub(p.listed))), 100)
		}
		p.paused[jvm.PID] = *jvm.Paused
	}
	p.listed = now
	p.table.empty = "No JVM is running here. One appears as soon as it starts; `jtop demo` brings its own."
	if err != nil {
		p.table.empty = err.Error()
	}
	p.table.setRows(jvms)
	p.table.moveTo(p.table.at) // Enter must open the JVM that the user saw selected
}

func (p *picker) keys() []binding {
	open := p.table.withSelected(func(jvm profile.RunningJVM) {
		p.pid = jvm.PID
		p.terminal.quit()
	})
	return append([]binding{
		{keys: "Enter", hint: "open", do: open},
		{keys: "Ctrl-Z", do: p.terminal.suspend},
		{keys: "q Esc Ctrl-C", hint: "quit", do: p.terminal.quit},
	}, p.table.keys()...)
}

func (p *picker) press(event *tcell.EventKey) { dispatch(p.keys(), keyName(event)) }

func (p *picker) click(x, y int) { p.surface.click(x, y) }

func (p *picker) typing() bool { return false }

func (p *picker) catchUp() bool { return false }

func (p *picker) draw(screen tcell.Screen) {
	c := newCanvas(screen)
	p.surface = c.surface
	title, rest := c.splitTop(2)
	body, footer := rest.splitTop(rest.height - 2)
	title.spans(0, 0, span{" jtop ", styleBrand}, span{" Choose a JVM", styleBold})
	p.table.draw(body)
	if jvm, ok := p.table.selected(); ok {
		footer.inset().text(0, 0, jvm.Problem, styleWarn)
	}
	drawHints(footer.inset().row(1), p.keys())
}
