package unwind

import (
	"slices"
	"time"

	"jtop/internal/jvm/hotspot"
	"jtop/internal/profile"
	"jtop/symbols"
)

const (
	// The mappings of a JVM with thousands of threads take milliseconds to read, so an address that they did not
	// explain keeps them from being read again for a while.
	mapsReadInterval = 500 * time.Millisecond
	// nativeReach is how far the tracer follows jumps in a library.
	nativeReach = 16 << 20
)

func (u *Unwinder) resolveNative(pc uint64, from site) *step {
	atSignalReturn := slices.ContainsFunc(u.conventions.signalReturnPCs, func(offset uint64) bool {
		return (offset == 0 || from == interrupted) && u.isSignalReturn(pc-offset)
	})
	if from == anchored && u.code != nil || from == returnSite && !atSignalReturn && !u.followsCall(pc) {
		return u.inUnknownJVM(pc)
	}
	library, itsOwner := u.libraryAt(pc)
	if library == nil {
		if s := u.inUnknownJVM(pc); s != nil {
			return s
		}
		return &step{owner: u.fleeting, native: true, failure: u.unknownCode()}
	}
	s := &step{owner: itsOwner, native: true, failure: profile.BadNativeFrame}
	if atSignalReturn {
		s.kind, s.frames = signalFrame, u.plain(profile.Method{Name: SignalFrame, Origin: profile.Native})
		return s
	}
	// A call that never returns can be a function's last instruction.
	inside := pc
	if from == returnSite {
		inside--
	}
	start := inside
	entry, err := findFrameEntry(u.cache, library.Image(), inside)
	if err == nil {
		var found rule
		var isOutermost bool
		found, isOutermost, err = entry.ruleAt(inside, u.conventions)
		s.rules, start = []rule{found}, entry.start
		if isOutermost {
			s.kind = outermost
		}
	}
	if err != nil {
		s.rules = u.tracer.stubRules(pc, hotspot.Range{Start: pc - min(pc, nativeReach), End: pc + nativeReach})
		s.failure = profile.NoUnwindInfo
	}
	s.frames = u.plain(library.Method(inside, start))
	return s
}

func (u *Unwinder) unknownCode() profile.Gap {
	if u.code == nil {
		return profile.UnknownJVM
	}
	return profile.UnknownCode
}

// inUnknownJVM names generated code by the agent's table alone, which does not tell how to find the caller.
func (u *Unwinder) inUnknownJVM(pc uint64) *step {
	if u.code != nil {
		return nil
	}
	if s := u.namedByAgent(pc, profile.UnknownJVM); s.frames != nil {
		return s
	}
	return nil
}

// SignalFrame names the frame between a signal's handler and the code that it interrupted.
const SignalFrame = "[signal]"

func (u *Unwinder) isSignalReturn(pc uint64) bool {
	code := u.scratch[:len(u.conventions.signalReturn)]
	return u.cache.Read(pc, code) == nil && string(code) == u.conventions.signalReturn
}

func (u *Unwinder) libraryAt(pc uint64) (*symbols.Library, *owner) {
	library := u.libraries.At(pc)
	known := u.libraryOwners[library]
	if library == nil || known != nil && !known.alive() {
		if u.now < u.nextMapsRead {
			return nil, nil
		}
		delete(u.libraryOwners, library)
		u.libraries.Refresh()
		library = u.libraries.At(pc)
		if library == nil {
			u.nextMapsRead = u.now + mapsReadInterval
			return nil, nil
		}
	}
	if u.libraryOwners[library] == nil {
		u.libraryOwners[library] = u.codeEpoch.adopt(library.Witness())
	}
	return library, u.libraryOwners[library]
}
