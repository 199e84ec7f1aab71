package ui

import (
	"cmp"
	"slices"
	"strings"

	"jtop/internal/analysis/diff"
	"jtop/internal/profile"
	"jtop/internal/profile/query"
)

// flameView is a flame graph with its root at the top, where a terminal's reader starts.
type flameView struct {
	d *dashboard
	filter
	cursor // over depths

	// These are paths from the root, by value, so that they outlive the profile.
	zoom, chosen []query.Identity

	profile *query.Profile
	root    *query.Branch
	against *diff.Comparison // may be nil
	matched int64
	levels  [][]flameBox // nil until drawn; by depth, left to right
	width   int
}

// flameBox is a branch that is wide enough to see.
type flameBox struct {
	*query.Branch
	change   diff.Frame // zero without a baseline
	x, width int
}

func (v *flameView) title() string { return "Flame" }

func (v *flameView) note() string {
	if v.active() {
		return v.d.profileNote(v.filter.note() + " matches " + v.d.share(v.matched) + "%")
	}
	return v.d.profileNote()
}

func (v *flameView) keys() []binding {
	return slices.Concat([]binding{
		{keys: "Enter", help: "zoom in on the frame", hint: "zoom", do: func() { v.zoomTo(pathOf(v.profile, v.selected())) }},
		{keys: "Left", help: "go to the frame on the left", do: func() { v.stepAside(-1) }},
		{keys: "Right", help: "go to the frame on the right", do: func() { v.stepAside(1) }},
		{keys: "h", help: "go to the end of the hottest path", hint: "hot path", do: func() { v.stepDown(len(v.levels)) }},
		v.d.ownCodeKey(),
		v.d.detailKey("m", "method", v),
	}, v.d.filterKeys(&v.filter, "search"), []binding{
		{keys: "N", help: "go to the next match", hint: "next", when: v.active, do: v.nextMatch},
		{keys: "Esc", help: "zoom out", hint: "zoom out", when: func() bool { return len(v.zoom) > 0 }, do: func() { v.zoomTo(nil) }},
	}, v.movementKeys(v.stepDown))
}

func (v *flameView) refresh() {
	if p := v.d.profile(); p != v.profile {
		v.profile, v.root, v.against, v.levels = p, p.TopDown(), v.d.comparison(), nil
	}
	if v.active() {
		v.matched = v.profile.Search(func(m *profile.Method) bool { return v.matches(m.Name) })
	}
}

func (v *flameView) selectedMethod() (profile.Method, bool) {
	if branch := v.selected(); branch != v.root {
		return v.profile.Methods[branch.Method], true
	}
	return profile.Method{}, false
}

func pathOf(p *query.Profile, branch *query.Branch) (path []query.Identity) {
	for ; branch.Parent != nil; branch = branch.Parent {
		path = append(path, query.IdentityOf(&p.Methods[branch.Method]))
	}
	slices.Reverse(path)
	return path
}

func (v *flameView) zoomTo(path []query.Identity) { v.zoom, v.levels, v.centre = path, nil, true }

// layOut places every branch that is at least a cell wide. The zoomed one and those above it get the whole width.
func (v *flameView) layOut() [][]flameBox {
	if v.levels != nil {
		return v.levels
	}
	top := flameBox{Branch: v.root, width: v.width}
	if v.against != nil {
		top.change = v.against.Root()
	}
	v.levels = [][]flameBox{{top}}
	for _, method := range v.zoom {
		branch := top.Child(method)
		if branch == nil {
			break
		}
		top = flameBox{branch, top.change.Child(method), 0, v.width}
		v.levels = append(v.levels, []flameBox{top})
	}
	v.placeChildren(top, len(v.levels), 0, float64(v.width)/float64(max(1, top.Total)))
	return v.levels
}

// placeChildren orders children by name, so that a live graph holds still. Left is the parent's exact edge.
func (v *flameView) placeChildren(parent flameBox, depth int, left, cellsPerUnit float64) {
	wide := parent.Children()
	if i := slices.IndexFunc(wide, func(b *query.Branch) bool { return float64(b.Total)*cellsPerUnit < 0.5 }); i >= 0 {
		wide = wide[:i]
	}
	methods := v.profile.Methods
	for _, branch := range sortedStably(wide, func(a, b *query.Branch) int {
		return cmp.Or(strings.Compare(methods[a.Method].Name, methods[b.Method].Name), cmp.Compare(a.Method, b.Method))
	}) {
		right := left + float64(branch.Total)*cellsPerUnit
		x, end := int(left+0.5), min(int(right+0.5), parent.x+parent.width)
		if end > x {
			box := flameBox{branch, parent.change.Child(query.IdentityOf(&methods[branch.Method])), x, end - x}
			if depth == len(v.levels) {
				v.levels = append(v.levels, nil)
			}
			v.levels[depth] = append(v.levels[depth], box)
			v.placeChildren(box, depth+1, left, cellsPerUnit)
		}
		left = right
	}
}

// locate returns the place of the deepest box on the chosen path.
func (v *flameView) locate() (depth, index int) {
	levels := v.layOut()
	for _, method := range v.chosen[:min(len(v.chosen), len(levels)-1)] {
		parent := levels[depth][index].Branch
		next := slices.IndexFunc(levels[depth+1], func(box flameBox) bool {
			return box.Parent == parent && query.IdentityOf(&v.profile.Methods[box.Method]) == method
		})
		if next < 0 {
			break
		}
		depth, index = depth+1, next
	}
	return depth, index
}

func (v *flameView) selected() *query.Branch {
	depth, index := v.locate()
	return v.levels[depth][index].Branch
}

func (v *flameView) choose(box flameBox) { v.chosen = pathOf(v.profile, box.Branch) }

func (v *flameView) stepAside(by int) {
	depth, index := v.locate()
	v.choose(v.levels[depth][clamp(index+by, 0, len(v.levels[depth])-1)])
}

// stepDown goes to the heaviest callee, or for a negative count to the caller.
func (v *flameView) stepDown(count int) {
	depth, _ := v.locate()
	branch := v.selected()
	for ; count < 0 && branch.Parent != nil; count++ {
		branch = branch.Parent
	}
	for ; count > 0 && depth+1 < len(v.levels); count, depth = count-1, depth+1 {
		var heaviest *query.Branch
		for _, box := range v.levels[depth+1] {
			if box.Parent == branch && (heaviest == nil || box.Total > heaviest.Total) {
				heaviest = box.Branch
			}
		}
		if heaviest == nil {
			break
		}
		branch = heaviest
	}
	v.chosen = pathOf(v.profile, branch)
}

func (v *flameView) isMatch(box flameBox) bool {
	return v.active() && box.Branch != v.root && v.matches(v.profile.Methods[box.Method].Name)
}

func (v *flameView) nextMatch() {
	selected := v.selected()
	boxes := slices.Concat(v.levels...)
	at := slices.IndexFunc(boxes, func(box flameBox) bool { return box.Branch == selected })
	for i := range boxes {
		if box := boxes[(at+1+i)%len(boxes)]; v.isMatch(box) {
			v.choose(box)
			return
		}
	}
	v.d.complain("No match is wide enough to see. Methods lists them all.")
}
