package ui

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"jtop/internal/monitor/commands/command"
	"jtop/internal/text"
)

// message is a line in the footer. It goes at the next key, or after a while.
type message struct {
	span
	until time.Time
}

const messageLife = 8 * time.Second

// say shows a short message in the footer, and a long one in a dialog.
func (d *dashboard) say(answer string) { d.report("jtop", span{answer, styleGood}) }

// complain says what went wrong.
func (d *dashboard) complain(problem string) { d.report("jtop", span{problem, styleBad}) }

func (d *dashboard) report(title string, s span) {
	s.text = strings.Trim(s.text, "\n")
	if width, _ := d.surface.screen.Size(); strings.Contains(s.text, "\n") || text.Width(s.text) > width-2 {
		d.inform(title, s.text)
		return
	}
	d.message = message{s, time.Now().Add(messageLife)}
}

// task is work in the background.
type task struct {
	name     string
	progress atomic.Pointer[string]
}

func (t *task) String() string {
	if progress := t.progress.Load(); progress != nil {
		return text.Fit(t.name+": "+*progress, 60)
	}
	return text.Fit(t.name, 59) + "…"
}

// work is a slow job. It must not touch the dashboard.
type work func(ctx context.Context, progress func(string)) (answer string, err error)

// inBackground does work off the event loop. Back on it, done gets the answer; if done is nil, the answer is shown.
func (d *dashboard) inBackground(name string, job work, done func(answer string)) {
	t := d.beginTask(name)
	d.spawn(func() {
		answer, err := job(d.ctx, func(progress string) { t.progress.Store(&progress) })
		update := d.fetch()
		d.post(func() {
			d.endTask(t)
			update()
			switch {
			case err != nil:
				d.report(name+" failed", span{answer + err.Error(), styleBad})
			case done != nil:
				done(answer)
			case answer == "":
				d.say(name + ": done")
			default:
				d.report(name, span{answer, styleGood})
			}
		})
	})
}

func (d *dashboard) beginTask(name string) *task {
	t := &task{name: name}
	d.tasks = append(d.tasks, t)
	return t
}

func (d *dashboard) endTask(t *task) {
	d.tasks = slices.DeleteFunc(d.tasks, func(other *task) bool { return other == t })
}

// spawn starts a goroutine whose panic ends the dashboard in good order.
func (d *dashboard) spawn(do func()) {
	d.working.Go(func() {
		defer d.terminal.catchPanic()
		do()
	})
}

// understands reports whether the source has a command, and tells the user if not.
func (d *dashboard) understands(name string) bool {
	switch {
	case !d.live:
		d.complain(fmt.Sprintf("%s needs a running JVM, and this is a file.", name))
	case d.commands.Find(name) == nil:
		d.complain(fmt.Sprintf("There is no command %q. After the colon, Tab lists them.", name))
	default:
		return true
	}
	return false
}

// run runs a command in the background and shows its answer. If it has a cost, the user is asked first.
func (d *dashboard) run(name string, args ...string) { d.runThen(nil, name, args...) }

// runThen is run, but a successful command's answer goes to done.
func (d *dashboard) runThen(done func(answer string), name string, args ...string) {
	if !d.understands(name) {
		return
	}
	verb := d.commands.Find(name)
	d.withCost(verb, args, func(cost string) {
		start := func() { d.execute(verb, args, done) }
		if cost == "" {
			start()
		} else {
			d.confirm(strings.Join(append([]string{name}, args...), " "), cost, start)
		}
	})
}

// costPatience is how long the loop waits to hear what a command costs: too short to feel, and long enough that
// a y typed ahead finds its question.
var costPatience = 20 * time.Millisecond

// withCost goes on once a command has said what it would cost, for which it may have to read the JVM.
func (d *dashboard) withCost(verb *command.Command, args []string, then func(cost string)) {
	if verb.Cost == nil {
		then("")
		return
	}
	quick, late := make(chan string), make(chan *task, 1)
	d.spawn(func() {
		cost := verb.Cost(args)
		select {
		case quick <- cost:
		case t := <-late:
			d.post(func() { d.endTask(t); then(cost) })
		}
	})
	select {
	case cost := <-quick:
		then(cost)
	case <-time.After(costPatience):
		late <- d.beginTask(verb.Name)
	}
}

func (d *dashboard) execute(verb *command.Command, args []string, done func(answer string)) {
	d.inBackground(verb.Name, func(ctx context.Context, progress func(string)) (string, error) {
		var answer strings.Builder
		err := verb.Run(ctx, &command.Call{Args: args, Out: &answer, Progress: progress})
		return answer.String(), err
	}, done)
}
