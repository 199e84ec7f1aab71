// Package ui is the terminal dashboard. It is the only package that imports tview or tcell.
//
// Everything here runs on one event loop and reads one immutable Recording at a time.
// Slow work runs in the background, and comes back through dashboard.post.
package ui

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/gdamore/tcell/v2"

	"jtop/internal/monitor/commands/command"
	"jtop/internal/profile"
)

// Source is what a dashboard shows: a live JVM, or a file.
type Source interface {
	// Recording returns all that is known by now. Only its first call is waited for.
	Recording() *profile.Recording
	// Commands returns what can be done to the JVM. A file has none. It is called once.
	Commands() command.Set
}

// Snapshot is the Source of a recording that has ended.
type Snapshot struct{ Of *profile.Recording }

// Recording returns the recording.
func (s Snapshot) Recording() *profile.Recording { return s.Of }

// Commands returns none.
func (Snapshot) Commands() command.Set { return nil }

// view fills the body of the screen.
type view interface {
	title() string
	// refresh recomputes what the view shows. It is called before a key or a draw, and only
	// if the view is on screen and the dashboard has been invalidated since the last time.
	refresh()
	draw(c canvas)
	keys() []binding
}

// feature is what one part of the dashboard adds to the whole.
type feature struct {
	tabs    []view
	details []view                              // one of each view that its keys open, for the docs
	keys    []binding                           // work in every view that does not bind them itself
	alerts  func(r *profile.Recording) []string // lines for the header; may be nil
}

type dashboard struct {
	source   Source
	commands command.Set
	options  Options
	live     bool

	fetches  atomic.Int64
	fetched  int64              // the number of the fetch that gave latest
	latest   *profile.Recording // as the source gave it, during a pause too
	rec      *profile.Recording // on screen
	query    profile.Query      // From and To follow the window; after any other change, call invalidate
	window   window
	paused   bool
	analysis analysis
	verdicts verdicts
	threads  *threadReading // nil until a view asks for it
	dump     *heapDump      // the latest that was analysed, or nil
	walks    heapWalks

	features []feature
	tabs     [][]view // in each, the view on screen is the last
	tab      int
	steering bool      // the user has moved in a view, so Enter is the view's and not the finding's
	fresh    view      // the view that is up to date
	overlays []overlay // the first is on screen and has the keys
	surface  *surface  // as last drawn

	message  message
	tasks    []*task
	history  []string // of the command line
	ctx      context.Context
	working  sync.WaitGroup // all goroutines
	saving   sync.WaitGroup // those that write a file
	posted   chan func()
	terminal terminal
}

func newDashboard(ctx context.Context, source Source, options Options, terminal terminal) *dashboard {
	d := &dashboard{
		source: source, commands: source.Commands(), latest: source.Recording(), options: options,
		ctx: ctx, posted: make(chan func()), terminal: terminal,
	}
	d.live, d.walks.d = len(d.commands) > 0, d
	d.window = d.defaultWindow()
	d.show(d.latest)
	d.query.Event = firstEvent(d.rec)
	d.analysis.loadBase(options.Base)
	d.features = []feature{
		profileFeature(d), threadsFeature(d), heapFeature(d), locksFeature(d), jvmFeature(d), timingFeature(d),
		whyFeature(d), requestsFeature(d),
	}
	if d.showsOnlyDump() {
		d.features = []feature{dumpFeature(d)}
	}
	for _, feature := range d.features {
		for _, tab := range feature.tabs {
			d.tabs = append(d.tabs, []view{tab})
		}
	}
	switch rec := d.rec; {
	case options.Tab != "":
		d.showTab(options.Tab)
	case rec.ThreadReport != nil && rec.ThreadReport.Dumped:
		d.showTab("Threads")
	case rec.IsGCLog():
		d.showTab("Heap")
	}
	return d
}

// fetch asks the source for its recording, off the event loop. What it returns takes that in, on the loop.
func (d *dashboard) fetch() (takeIn func()) {
	number := d.fetches.Add(1)
	rec := d.source.Recording()
	if d.live {
		d.verdicts.prepare(wholeSeconds(rec))
	}
	return func() {
		if number > d.fetched { // a tick and a command can overtake each other
			d.fetched, d.latest = number, rec
			d.update()
		}
	}
}

// update shows the latest recording, unless the dashboard is paused.
func (d *dashboard) update() {
	if d.live && !d.paused {
		d.show(d.latest)
	}
}

func (d *dashboard) show(rec *profile.Recording) {
	if d.rec != nil {
		d.followEvent(d.rec.Status.Events, rec.Status.Events)
	}
	d.rec = rec
	if d.live {
		d.rec = wholeSeconds(rec)
	}
	d.invalidate()
}

// wholeSeconds leaves out a second that has only begun, which has no vitals yet and would look like a drop in every trend.
func wholeSeconds(rec *profile.Recording) *profile.Recording {
	last := len(rec.Moments) - 1
	if rec.Status.Exited || last < 2 || rec.Moments[last].Vitals.Threads.Total > 0 {
		return rec
	}
	whole := *rec
	whole.Moments = rec.Moments[:last]
	return &whole
}

// invalidate says that what the views show has changed.
func (d *dashboard) invalidate() {
	d.query.From, d.query.To = d.window.bounds(d.rec)
	d.analysis.upToDate = false
	d.fresh, d.threads = nil, nil
	d.updateVerdict()
}

// refreshView says that only the view on screen has changed.
func (d *dashboard) refreshView() { d.fresh = nil }

// view returns the view on screen, up to date.
func (d *dashboard) view() view {
	if top := d.top(); top != d.fresh {
		top.refresh()
		d.fresh = top
	}
	return d.fresh
}

// top returns the view on screen as it is.
func (d *dashboard) top() view { return d.tabs[d.tab][len(d.tabs[d.tab])-1] }

func (d *dashboard) tabNamed(title string) int {
	return slices.IndexFunc(d.tabs, func(stack []view) bool { return stack[0].title() == title })
}

// push opens a view over the present one. Esc goes back.
func (d *dashboard) push(v view) { d.tabs[d.tab] = append(d.tabs[d.tab], v) }

func (d *dashboard) canGoBack() bool { return len(d.tabs[d.tab]) > 1 }

func (d *dashboard) back() { d.tabs[d.tab] = d.tabs[d.tab][:len(d.tabs[d.tab])-1] }

// showTab goes to the first view of the tab with the given title.
func (d *dashboard) showTab(title string) {
	d.tab, d.steering = d.tabNamed(title), true
	d.tabs[d.tab] = d.tabs[d.tab][:1]
}

// narrowTo shows the methods of one thread.
func (d *dashboard) narrowTo(thread profile.Thread) {
	d.query.Threads.Only = &thread
	d.invalidate()
	d.showTab("Methods")
	d.tabs[d.tab][0] = newMethodsView(d) // without a filter or selection from other threads
}

// bindings returns the keys in force, those of the view first.
func (d *dashboard) bindings() []binding {
	return slices.Concat(d.findingKeys(), d.view().keys(), d.globalKeys())
}

func (d *dashboard) press(event *tcell.EventKey) {
	d.message = message{}
	switch key := keyName(event); {
	case key == "Ctrl-C" || key == "Ctrl-Z": // no dialog can hold these back
		dispatch(d.globalKeys(), key)
	case len(d.overlays) > 0:
		d.overlays[0].press(event)
	default:
		bindings := d.bindings()
		d.steering = d.steering || bound(d.view().keys(), key) != nil
		dispatch(bindings, key)
	}
}

func (d *dashboard) click(x, y int) {
	d.steering = true
	d.surface.click(x, y)
}

// prompt returns the prompt that has the keys, or nil.
func (d *dashboard) prompt() *prompt {
	if len(d.overlays) == 0 {
		return nil
	}
	p, _ := d.overlays[0].(*prompt)
	return p
}

func (d *dashboard) typing() bool { return d.prompt() != nil }

func (d *dashboard) catchUp() bool {
	p := d.prompt()
	if p == nil || p.pending == nil {
		return false
	}
	p.pending()
	p.pending = nil
	return true
}

// post runs a function on the event loop and redraws. It must be called from another goroutine.
func (d *dashboard) post(do func()) {
	select {
	case d.posted <- do:
	case <-d.ctx.Done():
	}
}

// draw lays out the whole screen.
func (d *dashboard) draw(screen tcell.Screen) {
	c := newCanvas(screen)
	d.surface = c.surface
	screen.HideCursor()
	var rest canvas
	if d.showsOnlyDump() {
		rest = d.drawDumpHeader(c)
	} else {
		rest = d.drawTimeline(d.drawHeader(c))
	}
	tabs, rest := rest.splitTop(1)
	rule, rest := rest.splitTop(1)
	body, footer := rest.splitTop(rest.height - 1)
	d.drawTabs(tabs)
	d.view().draw(body)
	d.drawRule(rule)
	d.drawFooter(footer)
	if len(d.overlays) > 0 {
		c.targets = nil
		d.overlays[0].draw(c)
	}
}
