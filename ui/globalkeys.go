package ui

import "slices"

// globalKeys work in every view that does not bind them itself.
func (d *dashboard) globalKeys() []binding {
	keys := d.navigationKeys()
	if !d.showsOnlyDump() {
		keys = slices.Concat(keys, d.timeKeys(), d.actionKeys())
	}
	for _, feature := range d.features {
		keys = append(keys, feature.keys...)
	}
	return append(keys,
		binding{keys: "?", help: "show the keys", hint: "help", do: d.showHelp},
		binding{keys: "Ctrl-Z", help: "suspend jtop; the JVM goes on", do: d.terminal.suspend},
		binding{keys: "q Ctrl-C", help: "quit", hint: "quit", do: d.terminal.quit},
	)
}

func (d *dashboard) navigationKeys() []binding {
	keys := []binding{
		{keys: "Esc", help: "go back", hint: "back", when: d.canGoBack, do: d.back},
		{
			keys: "Esc", help: "show all threads again", hint: "all threads",
			when: func() bool { return d.query.Threads.Only != nil },
			do:   func() { d.query.Threads.Only = nil; d.invalidate() },
		},
	}
	for i := range d.tabs {
		keys = append(keys, binding{keys: tabKey(i), do: func() { d.selectTab(i) }})
	}
	return keys
}

// selectTab returns to a tab as it was left, or to its first view if it is on screen already.
func (d *dashboard) selectTab(i int) {
	if i == d.tab {
		d.tabs[i] = d.tabs[i][:1]
	}
	d.tab, d.steering = i, true
}

func (d *dashboard) actionKeys() []binding {
	return []binding{
		{keys: "e", help: "choose the event: cpu, wall, lock, alloc, live and more", hint: "event", do: d.chooseEvent},
		{keys: "s", help: "save a snapshot in the current folder", hint: "snapshot", do: d.saveSnapshot},
		{keys: "x", help: "export the window in another format", do: d.chooseExport},
		{keys: "i", help: "show the mode, and lost and unfinished samples by reason", do: d.showStatus},
		{keys: "A", help: "attach: load the agent into the JVM", do: func() { d.run("attach") }},
		{keys: "P", help: "precise: have hot code compiled again with exact lines", do: func() { d.run("precise") }},
		{keys: ":", help: "type a command; Tab completes it", do: d.openCommandLine},
	}
}
