package report

import (
	"bufio"
	"io"
	"math"
	"slices"

	"jtop/internal/profile"
	"jtop/internal/profile/export"
	"jtop/internal/profile/query"
	"jtop/internal/text"
)

// FrameChange is how a frame, with all that it calls, differs from the same frame before.
type FrameChange struct {
	Words string // for the frame's figures, such as +12%
	// Strength goes from -1, deep blue, to 1, deep red. It is 0, grey, unless the change is significant.
	Strength float64
	Child    func(query.Identity) FrameChange
}

// percent rounds away from 0, so that a significant change is never grey.
func (c FrameChange) percent() int64 {
	if math.IsNaN(c.Strength) {
		return 0
	}
	return int64(math.Copysign(math.Ceil(100*min(math.Abs(c.Strength), 1)), c.Strength))
}

// WriteDifference writes a page with a summary and one flame graph, sized by the profile after and coloured by the
// changes below root. The details stand between the two.
func WriteDifference(to io.Writer, title string, summary []string, after *query.Profile, root FrameChange, details ...block) error {
	blocks := slices.Concat(saying(summary...), details, []block{{Flame: &flame{Unit: after.Unit, graphs: []graph{changedGraph(after, root)}}}})
	d := &document{Title: title, Heading: title}
	d.add("changes", "Changes", blocks)
	out := bufio.NewWriter(to)
	if err := d.writePage(out); err != nil {
		return err
	}
	return out.Flush()
}

func changedGraph(p *query.Profile, root FrameChange) (g graph) {
	labels := map[profile.MethodID]uint32{}
	var visit func(branch *query.Branch, change FrameChange, path []uint32)
	visit = func(branch *query.Branch, change FrameChange, path []uint32) {
		g.changes = append(g.changes, FrameChange{Words: change.Words, Strength: change.Strength})
		if branch.Self != 0 || len(branch.Children()) == 0 {
			g.All = append(g.All, export.Path{Labels: slices.Clone(path), Weight: branch.Self})
		}
		for _, child := range branch.Children() {
			method := p.CostOf(child.Method)
			if _, known := labels[child.Method]; !known {
				labels[child.Method] = uint32(len(g.Labels))
				g.Labels = append(g.Labels, export.Label{Name: text.Label(method), Origin: method.Origin})
			}
			visit(child, change.Child(query.IdentityOf(method.Method)), append(path, labels[child.Method]))
		}
	}
	visit(p.TopDown(), root, nil)
	return g
}
