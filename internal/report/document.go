// Package report writes a recording for people to read, as text or as a page.
package report

import (
	"bufio"
	"fmt"
	"slices"
	"strings"

	"jtop/internal/analysis/verdict"
	"jtop/internal/profile"
	"jtop/internal/profile/export"
	"jtop/internal/text"
)

// document is a report for someone who has no jtop. The HTML page and the plain text both show it.
// Its texts hold names as the JVM gave them: each of the two cleans what it writes.
type document struct {
	Title    string
	Heading  string
	About    []string
	Verdict  *verdict.Verdict // nil in a comparison
	Findings findings
	Sections []section
}

// room says how many of each thing a form of the report lists.
type room struct {
	page                                 bool // with flame graphs, and with what is folded
	endpoints, requests                  int
	groups, locks, classes               int
	threadStacks, threadDepth            int
	lines, methods, stacks, profileDepth int
}

var (
	onPage = room{
		page: true, endpoints: 10, requests: 3, groups: 25, locks: 15, classes: 15, threadStacks: 12, threadDepth: 12,
		lines: 15, methods: 30, stacks: 10, profileDepth: 40,
	}
	inTicket = room{
		endpoints: 5, requests: 1, groups: 6, locks: 3, classes: 5, threadStacks: 2, threadDepth: 3,
		lines: 3, methods: 10, stacks: 3, profileDepth: 6,
	}
)

type section struct {
	ID, Title string
	Blocks    []block
}

// block is a caption, or a few lines, or both, and at most one of the rest.
type block struct {
	Caption string
	Lines   []string
	Table   *table
	Stacks  []listedStack
	Charts  *charts
	Flame   *flame // on the page alone
	// Folded marks what the page shows only on request, and the text leaves out.
	Folded bool
}

type table struct {
	Columns []column
	Rows    []row
}

// column has a width in plain text. One of 0 is for words, and takes what they need.
type column struct {
	Title string
	Width int
}

type row struct {
	Cells []string
	Share float64 // from 0 to 1, for a bar behind the row
	Own   bool    // it is about the application's code
	Alarm bool
	Marks string // by which findings link to it
}

// listedStack is a stack to read, innermost frame first.
type listedStack struct {
	Margin, Heading string
	Frames          []listedFrame
	Marks           string
}

type listedFrame struct {
	Text string
	Own  bool
}

func newDocument(r *profile.Recording, options export.Options, room *room) *document {
	query := options.Query
	d := &document{Heading: export.Subject(r)}
	if len(r.Between(query.From, query.To)) == len(r.Moments) {
		d.Verdict = new(verdict.Over(r))
	} else {
		d.Verdict = new(verdict.At(r, query.To))
	}
	for _, f := range d.Verdict.Findings {
		d.Findings = append(d.Findings, finding{Finding: f})
	}
	threads := threadsToShow(r, d.Verdict.Worst(), query)
	d.add("requests", "Requests", requestBlocks(r, query, room))
	d.add("timeline", "Timeline", timelineBlocks(r, query, d.Findings))
	d.add("threads", "Threads", threadBlocks(threads, d.Findings, room))
	d.add("locks", "Locks", lockBlocks(threads, d.Findings, room))
	d.add("heap", "Heap", heapBlocks(r, query, room))
	d.add("holders", "Who holds the heap", holderBlocks(r, query))
	var events []string
	queries := options.Queries(r)
	if some := slices.DeleteFunc(slices.Clone(queries), func(query profile.Query) bool { return isEmpty(r, query) }); len(some) > 0 {
		queries = some
	}
	for i, query := range queries {
		options.Query, events = query, append(events, query.Event.String())
		d.add(query.Event.String(), "Profile: "+query.Event.String(), profileBlocks(r, options, *room, i == 0, len(queries) == 1))
	}
	d.add("timing", "Timed methods", timingBlocks(r, room.methods))
	d.add("jvm", "JVM", jvmBlocks(r))
	d.linkSections(options)

	holds := strings.Join(events, ", ")
	d.Title, d.About = d.Heading+": "+holds, describe(r, query, holds)
	if worst := d.Verdict.Worst(); worst != nil {
		d.Title = d.Heading + ": " + worst.Title
	}
	return d
}

func isEmpty(r *profile.Recording, query profile.Query) bool {
	for _, row := range r.Rows(query) {
		if row.Weight != 0 {
			return false
		}
	}
	return true
}

// Budget is where the time goes, as a table for the page.
func (d *document) Budget() *table {
	if len(d.Verdict.Time) == 0 {
		return nil
	}
	t := &table{Columns: []column{{"THREADS", 0}, {"BUSY TIME", 0}, {"WHERE", 0}}}
	for _, group := range d.Verdict.Time {
		name := group.Name + ": " + group.Load()
		for _, part := range group.Main() {
			t.add(name, strings.TrimSpace(part.What()), part.Site).Share = part.Share
			name = ""
		}
	}
	return t
}

func (d *document) add(id, title string, blocks []block) {
	if len(blocks) > 0 {
		d.Sections = append(d.Sections, section{id, title, blocks})
	}
}

func (t *table) add(cells ...string) *row {
	t.Rows = append(t.Rows, row{Cells: cells})
	return &t.Rows[len(t.Rows)-1]
}

// titled returns the table as a block, or nothing if it is empty.
func (t *table) titled(caption string) []block {
	if len(t.Rows) == 0 {
		return nil
	}
	return []block{{Caption: caption, Table: t}}
}

func saying(lines ...string) []block {
	if len(lines) == 0 {
		return nil
	}
	return []block{{Lines: lines}}
}

func folded(blocks []block) []block {
	for i := range blocks {
		blocks[i].Folded = true
	}
	return blocks
}

// WriteText writes a short form of the report as plain text, to paste into a ticket.
func WriteText(out *bufio.Writer, r *profile.Recording, options export.Options) error {
	d := newDocument(r, options, &inTicket)
	fmt.Fprintln(out, text.Clean(d.Title))
	fmt.Fprintln(out, strings.Join(d.About, "  "))
	heading := func(title string) { fmt.Fprintf(out, "\n== %s %s\n", title, strings.Repeat("=", 76-len(title))) }
	heading("Findings")
	fmt.Fprintln(out)
	d.Verdict.WriteText(out)
	for _, section := range d.Sections {
		if blocks := slices.DeleteFunc(section.Blocks, func(b block) bool { return b.Folded }); len(blocks) > 0 {
			heading(section.Title)
			for _, b := range blocks {
				b.writeText(out)
			}
		}
	}
	fmt.Fprintln(out, "\nThis lists only the first rows. A report in an .html file has more, with flame graphs.")
	return nil
}

func writeBlocks(out *bufio.Writer, blocks []block) {
	for _, b := range blocks {
		fmt.Fprintln(out)
		b.writeText(out)
	}
}

func (b *block) writeText(out *bufio.Writer) {
	if b.Caption != "" {
		fmt.Fprintln(out, text.Clean(b.Caption))
	}
	for _, line := range b.Lines {
		fmt.Fprintln(out, text.Clean(line))
	}
	if b.Table != nil {
		b.Table.writeText(out)
	}
	if b.Charts != nil {
		b.Charts.writeText(out)
	}
	for _, stack := range b.Stacks {
		stack.writeText(out)
	}
}

func (t *table) writeText(out *bufio.Writer) {
	const widest = 48 // of a column of words, which a longer cell overruns
	titles, widths := make([]string, len(t.Columns)), make([]int, len(t.Columns))
	for i, column := range t.Columns {
		titles[i], widths[i] = column.Title, len(column.Title)
		for _, row := range t.Rows {
			widths[i] = max(widths[i], min(text.Width(text.Clean(row.Cells[i])), widest))
		}
	}
	write := func(cells []string) {
		var line strings.Builder
		for i, cell := range cells {
			cell = text.Clean(cell)
			if width := t.Columns[i].Width; width > 0 {
				line.WriteString(strings.Repeat(" ", min(i, 1)+max(width-text.Width(cell), 0)) + cell)
			} else {
				line.WriteString(strings.Repeat(" ", 2*min(i, 1)) + cell + strings.Repeat(" ", max(widths[i]-text.Width(cell), 0)))
			}
		}
		if written := strings.TrimRight(line.String(), " "); written != "" {
			fmt.Fprintln(out, written)
		}
	}
	write(titles)
	for _, row := range t.Rows {
		write(row.Cells)
	}
}

func (s *listedStack) writeText(out *bufio.Writer) {
	margin := s.Margin
	write := func(line string) {
		fmt.Fprintf(out, "%6s  %s\n", margin, text.Clean(line))
		margin = ""
	}
	fmt.Fprintln(out)
	if s.Heading != "" {
		write(s.Heading)
	}
	for _, frame := range s.Frames {
		write(frame.Text)
	}
}

// Summary is the one line that stands for the stack on the page until it is opened.
func (s listedStack) Summary() string {
	if s.Heading != "" || len(s.Frames) == 0 {
		return s.Heading
	}
	for _, frame := range s.Frames {
		if frame.Own && !s.Frames[0].Own {
			return s.Frames[0].Text + ", under " + frame.Text
		}
	}
	return s.Frames[0].Text
}

// shortStack lists the innermost frames of a stack, and of the rest those of the application, each with the
// frame that it calls.
func shortStack(depth, innermost int, frame func(i int) listedFrame) (frames []listedFrame) {
	mostOwn := min(3*innermost, 40)
	hidden, last := 0, listedFrame{}
	gap := func(format string) {
		if hidden > 0 {
			frames = append(frames, listedFrame{Text: fmt.Sprintf(format, hidden)})
		}
		hidden = 0
	}
	for i := range depth {
		next := frame(i)
		if i >= innermost && (!next.Own || len(frames) >= innermost+mostOwn) {
			hidden, last = hidden+1, next
			continue
		}
		if hidden > 0 {
			hidden--
			gap("… %d more")
			frames = append(frames, last)
		}
		frames = append(frames, next)
	}
	gap("… and %d more")
	return frames
}
