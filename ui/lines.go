package ui

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/gdamore/tcell/v2"

	"jtop/internal/profile"
	"jtop/internal/profile/query"
	"jtop/internal/source"
	"jtop/internal/text"
)

// linesPane shows a method's hot lines: in their source if that can be found, or else ranked.
type linesPane struct {
	d        *dashboard
	table    table[lineRow, lineKey]
	branches branchCounts
	hottest  int64

	lookedUp bool
	source   []string
	problem  string // why there is no source
}

type lineRow struct {
	query.Part[profile.Line]
	bytecodes string
	code      string
	branch    string // if not "", the row tells where a branch of the line went
	way       int    // counts a branch's rows from 1
}

type lineKey struct {
	profile.Line
	way int
}

func (p *linesPane) title() string {
	if p.problem != "" {
		return "Lines · " + p.problem
	}
	return "Lines"
}

func (p *linesPane) show(method profile.Method, detail query.Detail) {
	p.table.key = func(row lineRow) lineKey { return lineKey{row.Of, row.way} }
	p.table.columns = p.columns()
	p.table.empty = "Only Java methods have lines."
	p.hottest = 0
	if method.Origin != profile.Java || p.d.shape().Grouping != query.ByMethod || len(detail.Lines) == 0 {
		p.table.setRows(nil)
		return
	}
	p.lookUp(method)
	p.branches.update(p.d, method)
	p.hottest = detail.Lines[0].Total
	if rows := p.inSource(detail); rows != nil {
		rows = p.branches.among(rows)
		p.table.setRows(rows)
		if p.table.chosen == nil {
			p.table.at = max(0, slices.IndexFunc(rows, func(row lineRow) bool { return row.Total == p.hottest }))
			p.table.centre = true
		}
		return
	}
	var rows []lineRow
	for _, part := range detail.Bytecodes {
		if part.Of != (profile.Line{BCI: profile.NoBCI}) {
			rows = append(rows, lineRow{Part: part, bytecodes: bytecode(part.Of)})
		}
	}
	p.table.empty = "Its frames have no line numbers."
	p.table.setRows(p.branches.among(rows))
}

func bytecode(line profile.Line) string {
	if line.BCI < 0 {
		return ""
	}
	return strconv.Itoa(int(line.BCI))
}

// lookUp reads the source once, in the background: a large tree takes a while to list.
func (p *linesPane) lookUp(method profile.Method) {
	finder := p.d.options.Sources
	if p.lookedUp {
		return
	}
	p.lookedUp = true
	if finder.Empty() {
		p.problem = "--source shows the code"
		return
	}
	var lines []string
	p.d.inBackground("source", func(context.Context, func(string)) (problem string, _ error) {
		var err error
		lines, err = finder.Find(method)
		if errors.Is(err, source.ErrNotFound) {
			problem = "not in --source"
		} else if err != nil {
			problem = err.Error()
		}
		return problem, nil
	}, func(problem string) {
		p.source, p.problem, p.table.chosen = lines, problem, nil
		p.d.refreshView()
	})
}

// inSource returns the source round the lines that have weight, or nil if it cannot be of this code.
func (p *linesPane) inSource(detail query.Detail) []lineRow {
	const around = 6
	first, last := len(p.source)+1, 0
	var strays []lineRow // without a line, or with one from another file, as Kotlin's inlining gives
	costs := map[int]query.Cost{}
	for _, part := range detail.Lines {
		if number := int(part.Of.Number); number > 0 && number <= len(p.source) {
			first, last, costs[number] = min(first, number), max(last, number), part.Cost
		} else {
			strays = append(strays, lineRow{Part: part, code: "(not a line of this file)"})
		}
	}
	if last == 0 {
		return nil
	}
	bytecodes := map[int][]string{}
	for _, part := range detail.Bytecodes {
		bytecodes[int(part.Of.Number)] = append(bytecodes[int(part.Of.Number)], bytecode(part.Of))
	}
	first, last = max(1, first-around), min(len(p.source), last+around)
	var rows []lineRow
	for i, code := range outdent(p.source[first-1 : last]) {
		number := first + i
		part := query.Part[profile.Line]{Of: profile.Line{Number: int32(number)}, Cost: costs[number]}
		rows = append(rows, lineRow{Part: part, bytecodes: strings.Join(bytecodes[number], ","), code: code})
	}
	return append(rows, strays...)
}

// outdent expands tabs and removes the margin that all lines share.
func outdent(lines []string) []string {
	lines, margin := slices.Clone(lines), 1<<30
	for i, line := range lines {
		lines[i] = strings.ReplaceAll(line, "\t", "    ")
		if code := strings.TrimLeft(lines[i], " "); code != "" {
			margin = min(margin, len(lines[i])-len(code))
		}
	}
	for i, line := range lines {
		lines[i] = line[min(margin, len(line)):]
	}
	return lines
}

func (p *linesPane) columns() []column[lineRow] {
	share := func(weight int64) string {
		if weight == 0 {
			return ""
		}
		return p.d.share(weight)
	}
	dim := func(lineRow) tcell.Style { return styleDim }
	self := column[lineRow]{title: "SELF%", width: 5, right: true, text: func(row lineRow) string { return share(row.Self) }}
	index := column[lineRow]{title: "BCI", width: 6, style: dim, text: func(row lineRow) string { return row.bytecodes }}
	bar := column[lineRow]{draw: func(c canvas, row lineRow) {
		c.sub(0, 0, 30, 1).bar(text.Share(row.Total, p.hottest), styleWarn)
	}}
	columns := []column[lineRow]{
		{title: "TOTAL%", width: 6, right: true, text: func(row lineRow) string { return share(row.Total) }},
		self,
		{title: "LINE", width: 5, right: true, style: dim, text: lineRow.number},
		index,
	}
	if p.source == nil {
		return append(columns, orBranch(bar))
	}
	bar.width, bar.needs = 6, 90
	return append(slices.Insert(columns, 1, bar), orBranch(column[lineRow]{title: "SOURCE", style: p.codeStyle, text: func(row lineRow) string { return row.code }}))
}

func (r lineRow) number() string {
	if r.Of.Number <= 0 {
		return "?"
	}
	return strconv.Itoa(int(r.Of.Number))
}

func (p *linesPane) codeStyle(row lineRow) tcell.Style {
	switch {
	case row.Total == 0:
		return styleDim
	case row.Total >= p.hottest/2:
		return styleWarn.Bold(true)
	default:
		return stylePlain
	}
}
