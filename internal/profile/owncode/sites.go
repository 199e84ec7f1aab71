// Package owncode finds the application's code among a JVM's classes and in a recording's stacks.
package owncode

import "jtop/internal/profile"

// Sites finds the sites of a recording's stacks, and judges each method once. It is not safe for concurrent use.
type Sites struct {
	recording *profile.Recording
	ranks     []SiteRank // by MethodID
}

// SiteRank says how good a site a method makes.
type SiteRank uint8

// The ranks, the worst first.
const (
	unranked SiteRank = iota
	NoSite
	ForeignSite
	proxySite
	OwnSite
)

// NewSites returns a new finder of sites.
func NewSites(r *profile.Recording) *Sites {
	return &Sites{recording: r, ranks: make([]SiteRank, len(r.Methods))}
}

// Rank says how good a site a method would make.
func (s *Sites) Rank(id profile.MethodID) SiteRank {
	if s.ranks[id] == unranked {
		method := s.recording.Methods[id]
		switch _, isProxy := s.recording.Application.Proxied(method); {
		case s.recording.Application.Owns(method):
			s.ranks[id] = OwnSite
		case isProxy:
			s.ranks[id] = proxySite
		case profile.IsJava(method):
			s.ranks[id] = ForeignSite
		default:
			s.ranks[id] = NoSite
		}
	}
	return s.ranks[id]
}

// Owns reports whether one of the recording's methods is the application's.
func (s *Sites) Owns(id profile.MethodID) bool { return s.Rank(id) == OwnSite }

// Of returns the site of a stack, as Application.Site does. It has no tier unless it is a native method, so that
// equal lines give equal calls.
func (s *Sites) Of(stack profile.StackID) (site profile.Call, found bool) {
	r, best, bestRank := s.recording, profile.Frame{}, NoSite
	for ; stack != profile.EmptyStack && bestRank != OwnSite; stack = r.Nodes[stack].Parent {
		if frame := r.Leaf(stack); s.Rank(frame.Method) > bestRank {
			best, bestRank = frame, s.Rank(frame.Method)
		}
	}
	if bestRank == NoSite {
		return profile.Call{}, false
	}
	return s.CallAt(best), true
}

// CallAt returns the site that a frame makes.
func (s *Sites) CallAt(frame profile.Frame) profile.Call {
	method := s.recording.Methods[frame.Method]
	if s.Rank(frame.Method) == proxySite {
		target, _ := s.recording.Application.Proxied(method)
		return profile.Call{Method: target}
	}
	call := profile.Call{Method: method, Line: frame.Line}
	if frame.Tier == profile.JNI {
		call.Tier = profile.JNI
	}
	return call
}
