package hotspot

import "slices"

// Guard is a run of source lines after which a method gives something back, however they end.
type Guard struct {
	From, To int32
	// Resource marks try-with-resources. Any other guard is a finally block or synchronized.
	Resource bool
}

// guardsOf knows try-with-resources by its shape: the call of close in its handler has a handler of the same type.
func (m *Method) guardsOf(handlers []handler, synchronized bool) (guards []Guard) {
	const untilClose, maxGuards, lastLine = 12, 16, 1<<31 - 1
	if synchronized {
		guards = append(guards, Guard{To: lastLine})
	}
	for _, outer := range handlers {
		closes := slices.ContainsFunc(handlers, func(inner handler) bool {
			return inner.CatchType == outer.CatchType && inner.Start > outer.Target && inner.Start-outer.Target <= untilClose
		})
		if (outer.CatchType == 0 || closes) && outer.Start < outer.Target && len(guards) < maxGuards {
			guards = append(guards, m.guardOf(outer))
		}
	}
	return guards
}

func (m *Method) guardOf(h handler) Guard {
	first := m.Line(int32(h.Start))
	guard := Guard{From: first, To: first, Resource: h.CatchType != 0}
	for start, line := range m.lineTable {
		if int32(h.Start) <= start && start < int32(h.End) {
			guard.To = max(guard.To, m.sourceMap.sourceLine(line))
		}
	}
	return guard
}
