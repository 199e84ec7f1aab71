package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"jtop/internal/analysis/waits"
	"jtop/internal/profile"
	"jtop/internal/profile/export"
	"jtop/internal/profile/owncode"
	"jtop/internal/profile/query"
	"jtop/internal/text"
)

// profileBlocks describes one event: first the application's lines, and then all the code. The first has more rows.
func profileBlocks(whole *profile.Recording, options export.Options, room room, first, alone bool) []block {
	whole, idle := waits.Working(whole, options.Query)
	selection, unit, r := options.Query, options.Query.Event.Unit(), whole
	if options.OwnCode {
		r = query.OwnCode(whole, selection)
	}
	methods, total := query.TopMethods(r, selection)
	if total == 0 {
		return noSamples(selection)
	}
	names := standInNames(methods)
	lines, paths := ownLines(whole, selection, total, room.lines, names), export.CollectPaths(r, options)
	for i, label := range paths.Labels {
		paths.Labels[i].Name = cmp.Or(names[label.Name], label.Name)
	}
	meaning := eventMeanings[selection.Event]
	if idle > 0 {
		meaning = fmt.Sprintf("This is the time of threads that had work, whether they ran or waited. Idle threads had %.0f%% of all, and are left out.", 100*idle)
	}
	blocks := saying(amount(r, selection) + ". " + meaning)
	if !room.page && !alone {
		return append(blocks, glance(r, lines, methods, total, unit)...)
	}
	blocks = append(blocks, lines.titled("Your code, with the libraries that each line calls")...)
	if !first {
		room.methods, room.stacks = room.methods/2, room.stacks/3
	}
	self := methodTable(r, withSelf(methods), room.methods, total, unit).titled("Methods")
	threads := threadShares(r, selection, total, room.methods/2).titled("By thread")
	stacks := heaviestStacks(paths, total, room.stacks, room.profileDepth)
	if !room.page {
		return slices.Concat(blocks, self, threads, stacks)
	}
	figure := &flame{Event: selection.Event.String(), Unit: unit, graphs: []graph{{Paths: paths}}, Switches: len(lines.Rows) > 0 && !options.OwnCode}
	if !first {
		figure.Suffix = "-" + selection.Event.String()
	}
	if figure.Switches {
		figure.graphs = append(figure.graphs, graph{Paths: export.CollectPaths(query.OwnCode(r, selection), options)})
	}
	slices.SortStableFunc(methods, func(a, b query.MethodCost) int { return cmp.Compare(b.Total, a.Total) })
	totals := methodTable(r, methods, room.methods, total, unit).titled("With all that they call")
	return slices.Concat(blocks, []block{{Flame: figure}}, folded(slices.Concat(self, threads, totals, stacks)))
}

// glance is a few rows for one of several events: the application's lines that matter, or else the heaviest methods.
func glance(r *profile.Recording, lines *table, methods []query.MethodCost, total int64, unit profile.Unit) []block {
	const leastShare = 0.02
	if lines.Rows = slices.DeleteFunc(lines.Rows, func(line row) bool { return line.Share < leastShare }); len(lines.Rows) > 0 {
		return lines.titled("")
	}
	return methodTable(r, withSelf(methods), inTicket.lines, total, unit).titled("")
}

// standInNames has the label of each function without a symbol that works for a named one.
func standInNames(methods []query.MethodCost) map[string]string {
	names := map[string]string{}
	for _, method := range methods {
		if method.Within != "" {
			names[method.Name] = text.Label(method)
		}
	}
	return names
}

var eventMeanings = [profile.EventCount]string{
	profile.CPU:             "This is time on a CPU.",
	profile.Wall:            "This is the time of all threads, whether they ran or waited.",
	profile.Lock:            "This is time spent waiting for locks.",
	profile.Alloc:           "This is memory that was allocated, whether it stayed or not.",
	profile.Live:            "These are sampled objects that were still alive at the end.",
	profile.PageFaults:      "These are page faults: memory that was touched for the first time, or read back from disk.",
	profile.ContextSwitches: "These are the times that a thread left its CPU, to wait or to make way for another.",
	profile.Cycles:          "These are cycles of the processor, by its own counter.",
	profile.CacheMisses:     "These are accesses to memory that missed the processor's caches.",
	profile.Samples:         "These are another tool's stacks, in a file that does not say what they measure.",
	profile.ThreadStart:     "These are new threads, where they were started.",
	profile.Exception:       "These are exceptions, where they were made.",
	profile.NativeAlloc:     "This is native memory that was not yet freed at the end.",
	profile.ClassDefine:     "These are new classes, where they were loaded or generated.",
	profile.Descriptor:      "These are files and sockets that were not yet closed at the end, where they were opened.",
	profile.TLAB:            "This is heap allocation, counted where a thread needed a new buffer (TLAB) to allocate in.",
}

// ownLines charges each stack to its innermost line of the application.
func ownLines(r *profile.Recording, query profile.Query, total int64, most int, standIns map[string]string) *table {
	type line struct {
		profile.Call
		weight      int64
		leaves      map[profile.MethodID]int64
		approximate map[profile.MethodID]bool
	}
	stacks, lines, sites := map[profile.StackID]int64{}, map[profile.Call]*line{}, owncode.NewSites(r)
	for _, row := range r.Rows(query) {
		stacks[row.Stack] += row.Weight
	}
	for stack, weight := range stacks {
		if site, found := sites.Of(stack); found && weight > 0 && r.Application.Owns(site.Method) {
			if lines[site] == nil {
				lines[site] = &line{Call: site, leaves: map[profile.MethodID]int64{}, approximate: map[profile.MethodID]bool{}}
			}
			lines[site].weight += weight
			leaf := r.Leaf(stack)
			lines[site].leaves[leaf.Method] += weight
			lines[site].approximate[leaf.Method] = lines[site].approximate[leaf.Method] || leaf.Approximate
		}
	}
	sorted := slices.SortedFunc(maps.Values(lines), func(a, b *line) int {
		return cmp.Or(cmp.Compare(b.weight, a.weight), strings.Compare(a.Name, b.Name), cmp.Compare(a.Line, b.Line), strings.Compare(a.Descriptor, b.Descriptor))
	})
	t := &table{Columns: []column{{"SHARE%", 6}, {"TOTAL", 10}, {"LINE", 0}, {"MOST IN", 0}}}
	for _, l := range sorted[:min(len(sorted), most)] {
		id := heaviestFirst(l.leaves)[0]
		leaf := r.Methods[id]
		if leaf == l.Method {
			leaf.Name = "itself"
		}
		leaf.Name = cmp.Or(standIns[leaf.Name], leaf.Name)
		if l.approximate[id] {
			leaf.Name += profile.OrInlined
		}
		row := t.add(text.Percent(l.weight, total), text.Weight(l.weight, query.Event.Unit()), spelled(l.Call), leaf.Name)
		row.Share, row.Own = text.Share(l.weight, total), true
	}
	return t
}

// spelled leaves out the place of a call from a file that knows none.
func spelled(call profile.Call) string {
	if call.File == "" && call.Tier != profile.JNI {
		return call.Name
	}
	return call.Spelled()
}

func heaviestFirst[ID cmp.Ordered](weights map[ID]int64) []ID {
	return slices.SortedFunc(maps.Keys(weights), func(a, b ID) int { return cmp.Or(cmp.Compare(weights[b], weights[a]), cmp.Compare(a, b)) })
}

func withSelf(methods []query.MethodCost) []query.MethodCost {
	return slices.DeleteFunc(slices.Clone(methods), func(method query.MethodCost) bool { return method.Self == 0 })
}

func methodTable(r *profile.Recording, methods []query.MethodCost, rows int, total int64, unit profile.Unit) *table {
	t := &table{Columns: []column{{"SELF%", 6}, {"TOTAL%", 7}, {"SELF", 10}, {"METHOD", 0}}}
	for _, m := range methods[:min(len(methods), rows)] {
		name := text.Label(m)
		if m.Approximate > 0 {
			name += profile.OrInlined
		}
		row := t.add(text.Percent(m.Self, total), text.Percent(m.Total, total), text.Weight(m.Self, unit), name)
		row.Share, row.Own = text.Share(m.Self, total), r.Application.Owns(*m.Method)
	}
	return t
}

// threadShares is empty for a file that names no threads.
func threadShares(r *profile.Recording, query profile.Query, total int64, rows int) *table {
	weights := map[profile.ThreadID]int64{}
	for _, row := range r.Rows(query) {
		weights[row.Thread] += row.Weight
	}
	t, ids := &table{Columns: []column{{"SHARE%", 6}, {"TID", 7}, {"TOTAL", 10}, {"THREAD", 0}}}, heaviestFirst(weights)
	if len(ids) == 1 && r.Threads[ids[0]] == profile.UnknownThread {
		return t
	}
	for _, id := range ids[:min(len(ids), rows)] {
		thread, weight := r.Threads[id], weights[id]
		t.add(text.Percent(weight, total), fmt.Sprint(thread.TID), text.Weight(weight, query.Event.Unit()), thread.Name).Share = text.Share(weight, total)
	}
	return t
}

func heaviestStacks(paths export.Paths, total int64, count, depth int) []block {
	heaviest := slices.Clone(paths.All)
	slices.SortStableFunc(heaviest, func(a, b export.Path) int { return cmp.Compare(b.Weight, a.Weight) })
	b := block{Caption: "Heaviest stacks, innermost frame first"}
	for _, path := range heaviest[:min(len(heaviest), count)] {
		frames := shortStack(len(path.Labels), depth, func(i int) listedFrame {
			label := paths.Labels[path.Labels[len(path.Labels)-1-i]]
			return listedFrame{label.Name, label.Own}
		})
		b.Stacks = append(b.Stacks, listedStack{Margin: text.Percent(path.Weight, total) + "%", Frames: frames})
	}
	return []block{b}
}
