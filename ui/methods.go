package ui

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/gdamore/tcell/v2"

	"jtop/internal/analysis/diff"
	"jtop/internal/profile"
	"jtop/internal/profile/query"
	"jtop/internal/text"
)

const trendWidth = 10

// methodsView ranks methods by their share of the window.
type methodsView struct {
	d *dashboard
	filter
	table     table[*diff.Method, profile.Method]
	of        *query.Profile
	against   *diff.Comparison
	all       []*diff.Method // also those that the filter hides
	comparing bool
	withSites bool
	sites     map[profile.MethodID]query.MainSite // of the rows that have been on screen
	trends    map[profile.MethodID][]float64      // of the rows that have been on screen
	topSelf   int64
	anyRough  bool
}

func newMethodsView(d *dashboard) *methodsView {
	v := &methodsView{d: d}
	v.table.key = func(row *diff.Method) profile.Method { return *row.Method }
	v.table.onPage = v.fetchDetails
	v.table.columns = v.columns()
	return v
}

func (v *methodsView) title() string { return "Methods" }

func (v *methodsView) note() string {
	if v.anyRough {
		return v.d.profileNote(v.filter.note()) + " · ~" + profile.OrInlined
	}
	return v.d.profileNote(v.filter.note())
}

func (v *methodsView) keys() []binding {
	open := v.d.detailKey("Enter", "drill down", v)
	drill := open.do
	open.do = v.table.withSelected(func(*diff.Method) { drill() })
	site := binding{
		keys: "m", help: "open the method of the row's site, at its lines", hint: "site", when: func() bool { return v.withSites },
		do: v.table.withSelected(v.openSite),
	}
	return slices.Concat([]binding{open, v.d.ownCodeKey(), site}, v.d.filterKeys(&v.filter, "filter"), v.table.keys())
}

func (v *methodsView) selectedMethod() (profile.Method, bool) {
	if row, ok := v.table.selected(); ok {
		return *row.Method, true
	}
	return profile.Method{}, false
}

func (v *methodsView) refresh() {
	p, base := v.d.profile(), v.d.comparison()
	if p != v.of || base != v.against {
		v.take(p, base)
	}
	v.table.empty = fmt.Sprintf("No method has %q in its name. Esc ends the filter.", v.typed)
	if p.Total == 0 {
		v.table.empty = v.d.whyNoSamples()
	}
	v.topSelf, v.anyRough = 0, false
	rows := make([]*diff.Method, 0, len(v.all))
	for _, row := range v.all {
		if v.matches(row.Name, row.File, row.Within) {
			rows = append(rows, row)
			v.topSelf, v.anyRough = max(v.topSelf, row.Self), v.anyRough || row.Approximate > 0
		}
	}
	v.table.setRows(rows)
	if len(rows) == len(v.all) {
		v.all = v.table.rows // rows that are in order already sort in one pass
	}
}

// take starts anew with a profile and its comparison with a baseline, which may be nil.
func (v *methodsView) take(p *query.Profile, base *diff.Comparison) {
	if comparing := base != nil; comparing != v.comparing {
		v.comparing, v.table.sortBy, v.table.reversed = comparing, 0, false
	}
	v.of, v.against, v.withSites, v.all = p, base, v.hasSites(p), nil
	v.table.columns = v.columns()
	v.trends, v.sites = map[profile.MethodID][]float64{}, map[profile.MethodID]query.MainSite{}
	if p.Total == 0 {
		return
	}
	var rows []diff.Method
	if base != nil {
		rows = base.Methods()
	} else {
		rows = make([]diff.Method, len(p.MethodCosts()))
		for i, cost := range p.MethodCosts() {
			rows[i].MethodCost = cost
		}
	}
	v.all = make([]*diff.Method, len(rows))
	for i := range rows {
		v.all[i] = &rows[i]
	}
}

func (v *methodsView) draw(c canvas) { v.table.draw(c) }

// hasSites reports whether the rows are methods, and any of them the application's.
func (v *methodsView) hasSites(p *query.Profile) bool {
	owns := func(cost query.MethodCost) bool { return v.d.rec.Application.Owns(*cost.Method) }
	return v.d.shape().Grouping < query.ByClass && slices.ContainsFunc(p.MethodCosts(), owns)
}

// fetchDetails asks for a page's trends and sites, each in one pass over the profile.
func (v *methodsView) fetchDetails(page []*diff.Method) {
	var missing []profile.MethodID
	for _, row := range page {
		if _, known := v.trends[row.ID]; !known && !row.Gone {
			missing = append(missing, row.ID)
		}
	}
	for i, trend := range v.d.profile().Trends(missing, trendWidth) {
		v.trends[missing[i]] = trend
	}
	if v.withSites && len(missing) > 0 {
		for i, site := range v.d.profile().MainSites(missing) {
			v.sites[missing[i]] = site
		}
	}
}

func (v *methodsView) openSite(row *diff.Method) {
	if site := v.d.profile().MainSites([]profile.MethodID{row.ID})[0]; site.Name != "" && !row.Gone {
		v.d.openLine(site.Call)
	} else {
		v.d.complain("This row has no site, for it has no time of its own under Java code. Enter shows its callees.")
	}
}

// drawSite names the line of the application that a row's own time is spent for, with its part if that is not all.
func (v *methodsView) drawSite(c canvas, row *diff.Method) {
	site := v.sites[row.ID]
	itself := site.Name == row.Name
	if row.Gone || site.Name == "" || itself && !site.Own {
		return
	}
	part := ""
	if share := text.Share(site.Weight, row.Self); share < 0.9 {
		part = fmt.Sprintf(" (%.0f%%)", 100*share)
	}
	name, style := callName(site.Call, c.width-len(part)), styleDim
	switch {
	case itself && site.Line > 0:
		name = fmt.Sprint("line ", site.Line)
	case itself:
		return
	case site.Own:
		style = styleKey
	}
	c.spans(0, 0, span{name, style}, span{part, styleDim})
}

func (v *methodsView) columns() []column[*diff.Method] {
	type row = *diff.Method
	bySelf := func(a, b row) int { return byCost(a, b, a.Self, b.Self) }
	byTotal := func(a, b row) int { return byCost(a, b, a.Total, b.Total) }
	// Where the screen has no room for both, the site matters more than the trend, unless two profiles are compared.
	siteNeeds, trendNeeds, widerNeeds := 70, 64, 0
	if v.withSites {
		trendNeeds, widerNeeds = 100, 20
	}
	if v.comparing {
		siteNeeds, trendNeeds = 120, 64
	}
	columns := []column[row]{
		{title: "SELF%", width: 6, right: true, compare: bySelf, text: v.selfShare, style: func(r row) tcell.Style { return v.d.heat(r.Self) }},
		{width: 10, needs: 110 + widerNeeds, draw: func(c canvas, r row) { c.bar(text.Share(r.Self, v.topSelf), kindOf(r.Origin, r.Tier).ink) }},
		{title: "TOTAL%", width: 7, right: true, compare: byTotal, text: func(r row) string { return v.d.share(r.Total) }},
		{title: "SELF", width: 9, right: true, needs: 100 + widerNeeds, text: func(r row) string { return v.d.amount(r.Self) }},
		{title: "TOTAL", width: 9, right: true, needs: 130 + widerNeeds, text: func(r row) string { return v.d.amount(r.Total) }},
		{title: " TREND", width: trendWidth + 1, needs: trendNeeds, draw: v.drawTrend},
		{title: " TIER", width: 5, needs: 50, draw: func(c canvas, r row) { drawTier(c.from(1), r.Origin, r.Tier) }},
		{title: "METHOD", weight: 3, compare: func(a, b row) int { return strings.Compare(a.Name, b.Name) }, draw: func(c canvas, r row) { drawSelfOf(c, r.MethodCost, r.Self) }},
	}
	if v.withSites {
		columns = append(columns, column[row]{title: "SITE", weight: 2, needs: siteNeeds, draw: v.drawSite})
	}
	if !v.comparing {
		return columns
	}
	return append([]column[row]{
		changeColumn("ΔSELF", func(r row) diff.Delta { return r.SelfDelta }),
		changeColumn("ΔTOTAL", func(r row) diff.Delta { return r.TotalDelta }),
	}, columns...)
}

// byCost puts the larger cost first. The total settles a tie, and then the name, so that rows hold still.
func byCost(a, b *diff.Method, costA, costB int64) int {
	switch {
	case costA != costB:
		return cmp.Compare(costB, costA)
	case a.Total != b.Total:
		return cmp.Compare(b.Total, a.Total)
	}
	return strings.Compare(a.Name, b.Name)
}

// changeColumn puts what is significant first, and then the largest change.
func changeColumn(title string, delta func(*diff.Method) diff.Delta) column[*diff.Method] {
	return column[*diff.Method]{
		title: title, width: 7, right: true,
		text:  func(r *diff.Method) string { return delta(r).String() },
		style: func(r *diff.Method) tcell.Style { return changeInk(delta(r)) },
		compare: func(a, b *diff.Method) int {
			if order := delta(a).Compare(delta(b)); order != 0 {
				return order
			}
			return byCost(a, b, a.Total, b.Total)
		},
	}
}

func changeInk(delta diff.Delta) tcell.Style {
	switch {
	case !delta.Significant:
		return styleDim
	case delta.Share > 0:
		return styleBad
	default:
		return styleKey
	}
}

func (v *methodsView) selfShare(row *diff.Method) string {
	if row.Approximate > 0 {
		return "~" + v.d.share(row.Self)
	}
	return v.d.share(row.Self)
}

func (v *methodsView) drawTrend(c canvas, row *diff.Method) {
	if row.Gone {
		c.text(1, 0, "gone", styleDim)
		return
	}
	drawTrend(c, v.trends[row.ID])
}

// drawTrend leaves headroom, so that the trends of neighbouring rows do not run together.
func drawTrend(c canvas, trend []float64) {
	if len(trend) > 1 {
		c.chart(trend, slices.Max(trend)*8/6, styleAccent)
	}
}

func drawTier(c canvas, origin profile.Origin, tier profile.Tier) {
	kind := kindOf(origin, tier)
	c.text(0, 0, kind.tag, kind.ink)
}

func (d *dashboard) share(weight int64) string { return text.Percent(weight, d.profile().Total) }

func (d *dashboard) amount(weight int64) string {
	if weight == 0 {
		return ""
	}
	return text.Weight(weight, d.profile().Unit)
}

// heat makes large shares stand out and zeros recede.
func (d *dashboard) heat(weight int64) tcell.Style {
	switch share := text.Share(weight, d.profile().Total); {
	case share >= 0.05:
		return styleBold
	case share == 0:
		return styleDim
	default:
		return stylePlain
	}
}
