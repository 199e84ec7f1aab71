package ui

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"jtop/internal/profile"
	"jtop/internal/profile/query"
	"jtop/internal/text"
)

// branchCounts are how often a method's branches went each way. Only a running JVM has them.
type branchCounts struct {
	source  func() ([]profile.Branch, error)
	asked   time.Time
	reading bool
	counted []profile.Branch
	note    string
}

// update reads the counts again in the background, once a second at most.
func (b *branchCounts) update(d *dashboard, method profile.Method) {
	if d.options.Memory == nil || d.rec.Status.Exited || b.reading || time.Since(b.asked) < time.Second {
		return
	}
	if b.source == nil {
		b.source = d.options.Memory.BranchSource(method)
	}
	b.reading = true
	d.spawn(func() {
		counted, err := b.source()
		d.post(func() {
			b.reading, b.asked, b.counted, b.note = false, time.Now(), counted, ""
			switch {
			case errors.Is(err, profile.ErrNoProfile):
			case err != nil:
				b.note = "No branch counts: " + err.Error()
			case len(counted) > 0:
				b.note = "Branch counts end when C2 compiles the method."
			}
			d.refreshView()
		})
	})
}

// among puts each branch below the first row of its line. The others go to the end.
func (b *branchCounts) among(rows []lineRow) (all []lineRow) {
	left := slices.Clone(b.counted)
	for _, row := range rows {
		all = append(all, row)
		left = slices.DeleteFunc(left, func(branch profile.Branch) bool {
			here := branch.At.Number == row.Of.Number
			if here {
				all = append(all, branchRows(branch)...)
			}
			return here
		})
	}
	for _, branch := range left {
		all = append(all, branchRows(branch)...)
	}
	return all
}

// branchRows gives an if one row, and a switch one for each way that it took, the commonest first.
func branchRows(branch profile.Branch) (rows []lineRow) {
	var total int64
	for _, way := range branch.Ways {
		total += way.Count
	}
	add := func(format string, args ...any) {
		rows = append(rows, lineRow{
			Part: query.Part[profile.Line]{Of: branch.At}, bytecodes: bytecode(branch.At),
			way: len(rows) + 1, branch: "↳ " + fmt.Sprintf(format, args...),
		})
	}
	going := func(way profile.Way) string {
		place := fmt.Sprint("line ", way.To.Number)
		if way.To.Number == branch.At.Number || way.To.Number <= 0 {
			place = fmt.Sprint("bci ", way.To.BCI)
		}
		return text.Percent(way.Count, total) + "% " + place
	}
	switch {
	case total == 0 && branch.IsSwitch:
		add("switch: not counted")
	case total == 0:
		add("if: not reached")
	case !branch.IsSwitch:
		add("if ×%s: %s, %s", text.Count(total), going(branch.Ways[0]), going(branch.Ways[1]))
	default:
		for _, way := range slices.SortedStableFunc(slices.Values(branch.Ways), func(a, b profile.Way) int { return cmp.Compare(b.Count, a.Count) }) {
			if way.Count > 0 {
				add("switch ×%s: %s, %s", text.Count(total), going(way), way.Case)
			}
		}
	}
	return rows
}

// draw shows the lines, and below them what the counts mean.
func (p *linesPane) draw(c canvas) {
	if p.branches.note != "" && c.height > 2 {
		c.text(1, c.height-1, p.branches.note, styleDim)
		c, _ = c.splitTop(c.height - 1)
	}
	p.table.draw(c)
}

// orBranch makes a column show a branch's counts in that branch's rows.
func orBranch(plain column[lineRow]) column[lineRow] {
	both := plain
	both.draw = func(c canvas, row lineRow) {
		if row.branch == "" {
			plain.drawCell(c, row)
		} else {
			c.text(0, 0, row.branch, styleTeal)
		}
	}
	return both
}
