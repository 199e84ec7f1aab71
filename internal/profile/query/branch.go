// Package query sums a recording's rows into what the views show: top methods, trees, lines and comparisons.
package query

import (
	"cmp"
	"slices"
	"strings"

	"jtop/internal/profile"
)

// Branch is a method reached by one path of methods, whatever their lines and tiers. Its children
// are worked out when first asked for, so a view pays only for what it shows.
type Branch struct {
	Cost
	Method profile.MethodID // none at the root
	Tier   profile.Tier     // of its heaviest frame
	Parent *Branch          // nil at the root

	profile  *Profile
	upward   bool
	members  []member
	heaviest int64 // of the members
	children []*Branch
}

// member is a frame that a branch stands for, with the weight that it brings.
type member struct {
	spot
	weight int64
}

// TopDown returns the root of the tree in which children are callees.
func (p *Profile) TopDown() *Branch {
	root := p.lastOf(0)
	return &Branch{Cost: Cost{Self: p.self(root), Total: p.Total}, profile: p, members: []member{{spot: root}}}
}

// BottomUp returns the root of the tree that starts at the innermost frames, in which children are callers.
func (p *Profile) BottomUp() *Branch {
	return &Branch{Cost: Cost{Total: p.Total}, profile: p, upward: true}
}

// Children returns the branches below this one, the heaviest first. The caller must not change them.
func (b *Branch) Children() []*Branch {
	if b.children != nil {
		return b.children
	}
	p := b.profile
	b.children = []*Branch{}
	byMethod := map[profile.MethodID]*Branch{}
	for next := range b.nextMembers {
		if next.weight == 0 {
			continue
		}
		method := p.method(next.spot)
		child := byMethod[method]
		if child == nil {
			child = &Branch{Method: method, Parent: b, profile: p, upward: b.upward}
			byMethod[method] = child
			b.children = append(b.children, child)
		}
		child.take(next)
	}
	b.members = nil
	slices.SortFunc(b.children, func(x, y *Branch) int {
		if x.Total != y.Total {
			return cmp.Compare(y.Total, x.Total)
		}
		return cmp.Or(strings.Compare(p.Methods[x.Method].Name, p.Methods[y.Method].Name), cmp.Compare(x.Method, y.Method))
	})
	return b.children
}

// IsLeaf reports whether the branch has no children, without working them out.
func (b *Branch) IsLeaf() bool {
	for next := range b.nextMembers {
		if next.weight != 0 {
			return false
		}
	}
	return len(b.children) == 0
}

func (b *Branch) take(next member) {
	b.Total += next.weight
	switch {
	case !b.upward:
		b.Self += b.profile.self(next.spot)
	case b.Parent.Parent == nil:
		b.Self += next.weight
	}
	b.members = append(b.members, next)
	if next.weight > b.heaviest {
		b.heaviest, b.Tier = next.weight, b.profile.frame(next.spot).Tier
	}
}

// nextMembers yields the members of all children.
func (b *Branch) nextMembers(yield func(member) bool) {
	p := b.profile
	if b.upward && b.Parent == nil {
		for c := range p.weighty {
			if leaf := p.lastOf(c); !yield(member{leaf, p.self(leaf)}) {
				return
			}
		}
	}
	for _, m := range b.members {
		if b.upward {
			if caller := p.caller(m.spot); caller.chain != 0 && !yield(member{caller, m.weight}) {
				return
			}
			continue
		}
		for callee := range p.callees(m.spot) {
			if !yield(member{callee, p.total(callee.chain)}) {
				return
			}
		}
	}
}
