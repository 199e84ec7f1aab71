package profile

import (
	"cmp"
	"slices"
	"strings"
)

// Branch is a method reached by one path of methods, whatever their lines and tiers. Its children
// are worked out when first asked for, so a view pays only for what it shows.
type Branch struct {
	Cost
	Method MethodID // none at the root
	Tier   Tier     // of its heaviest frame
	Parent *Branch  // nil at the root

	profile  *Profile
	upward   bool
	members  []member
	children []*Branch
}

// member is a node that a branch stands for, with the weight that it brings.
type member struct {
	node   int32
	weight int64
}

// TopDown returns the root of the tree in which children are callees.
func (p *Profile) TopDown() *Branch {
	return &Branch{Cost: Cost{Self: p.self(0), Total: p.Total}, profile: p, members: []member{{}}}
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
	byMethod := map[MethodID]*Branch{}
	for next := range b.nextMembers {
		if next.weight == 0 {
			continue
		}
		method := p.nodes[next.node].method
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

// take adds a member, and keeps the heaviest first.
func (b *Branch) take(next member) {
	b.Total += next.weight
	switch {
	case !b.upward:
		b.Self += b.profile.self(next.node)
	case b.Parent.Parent == nil:
		b.Self += next.weight
	}
	b.members = append(b.members, next)
	if next.weight >= b.members[0].weight {
		b.members[len(b.members)-1], b.members[0] = b.members[0], next
		b.Tier = b.profile.frame(next.node).Tier
	}
}

// nextMembers yields the members of all children.
func (b *Branch) nextMembers(yield func(member) bool) {
	p := b.profile
	if b.upward && b.Parent == nil {
		for node := int32(1); int(node) < len(p.nodes); node++ {
			if self := p.self(node); self != 0 && !yield(member{node, self}) {
				return
			}
		}
	}
	for _, m := range b.members {
		at := p.nodes[m.node]
		if b.upward {
			if at.parent != 0 && !yield(member{at.parent, m.weight}) {
				return
			}
			continue
		}
		for child := m.node + 1; child < at.end; child = p.nodes[child].end {
			if !yield(member{child, p.total(child)}) {
				return
			}
		}
	}
}
