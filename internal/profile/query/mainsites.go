package query

import (
	"jtop/internal/profile"
	"jtop/internal/profile/owncode"
)

// MainSite is the site that most of a method's self weight has.
type MainSite struct {
	profile.Call // zero if the method has no self weight, or none under a Java frame
	Weight       int64
	Own          bool // the site is the application's
}

// MainSites returns the main site of each method. The profile must not be grouped by class or package.
func (p *Profile) MainSites(methods []profile.MethodID) []MainSite {
	type place struct {
		index  int32
		method profile.MethodID
		line   int32
	}
	indexes := make([]int32, len(p.Methods)) // plus one
	for i, method := range methods {
		indexes[method] = int32(i + 1)
	}
	p.prepareSites()
	found, weights := make([]MainSite, len(methods)), map[place]int64{}
	for c := range p.weighty {
		leaf := p.lastOf(c)
		index := indexes[p.method(leaf)] - 1
		if index < 0 || p.self(leaf) == 0 {
			continue
		}
		frame := p.recording.Frames[p.chainSite(c)]
		if rank := p.sites.Rank(frame.Method); rank != owncode.NoSite {
			at := place{index, frame.Method, frame.Line}
			weights[at] += p.self(leaf)
			if weights[at] > found[index].Weight {
				found[index] = MainSite{p.sites.CallAt(frame), weights[at], rank == owncode.OwnSite}
			}
		}
	}
	return found
}

func (p *Profile) prepareSites() {
	if p.sites == nil {
		p.sites, p.siteOf = owncode.NewSites(p.recording), make([]profile.FrameID, len(p.chains))
	}
}

// chainSite returns the best site among the frames down to a chain's end, which may be no site at all.
func (p *Profile) chainSite(c int32) profile.FrameID {
	if p.siteOf[c] == 0 {
		rank := func(frame profile.FrameID) owncode.SiteRank { return p.sites.Rank(p.recording.Frames[frame].Method) }
		frames := p.framesOf(c)
		best := frames[len(frames)-1]
		for i := len(frames) - 2; i >= 0 && rank(best) != owncode.OwnSite; i-- {
			if rank(frames[i]) > rank(best) {
				best = frames[i]
			}
		}
		if parent := p.chains[c].parent; parent != 0 && rank(best) != owncode.OwnSite && rank(p.chainSite(parent)) > rank(best) {
			best = p.chainSite(parent)
		}
		p.siteOf[c] = best + 1
	}
	return p.siteOf[c] - 1
}
