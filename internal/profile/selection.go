package profile

import (
	"iter"
	"slices"
)

// Query picks rows from a recording.
type Query struct {
	Event    Event
	From, To int // seconds; a moment that overlaps [From, To) counts whole
	Threads  ThreadFilter
}

// Whole returns the query for all of an event's rows.
func (r *Recording) Whole(event Event) Query { return Query{Event: event, To: r.End()} }

// Rows yields the rows that the query picks, each with the index of its moment.
// The rows of a level come from the last moment that has any.
func (r *Recording) Rows(query Query) iter.Seq2[int, *Row] {
	first, end := r.Span(query.From, query.To)
	if query.Event.Info().Level {
		for end > first && !r.Moments[end-1].Has(query.Event) {
			end--
		}
		first = max(first, end-1)
	}
	return r.RowsOf(query, first, end)
}

// Between returns the moments that overlap the seconds [from, to).
func (r *Recording) Between(from, to int) []Moment {
	first, end := r.Span(from, to)
	return r.Moments[first:end]
}

// RecordedEvents lists the events that have rows.
func (r *Recording) RecordedEvents() []Event {
	var seen [EventCount]bool
	for i := range r.Moments {
		for _, row := range r.Moments[i].Rows {
			seen[row.Event] = true
		}
	}
	var recorded []Event
	for event := range EventCount {
		if seen[event] {
			recorded = append(recorded, event)
		}
	}
	return recorded
}

// Has reports whether the moment has rows of an event.
func (m *Moment) Has(event Event) bool {
	return slices.ContainsFunc(m.Rows, func(row Row) bool { return row.Event == event })
}

// Span returns the range of indexes of the moments that overlap [from, to).
func (r *Recording) Span(from, to int) (first, end int) {
	for first < len(r.Moments) && r.Moments[first].End() <= from {
		first++
	}
	for end = first; end < len(r.Moments) && r.Moments[end].Second < to; {
		end++
	}
	return first, end
}

// RowsOf yields a query's rows in a range of moments, each with its moment's index.
func (r *Recording) RowsOf(query Query, first, end int) iter.Seq2[int, *Row] {
	return func(yield func(int, *Row) bool) {
		admitted := make([]bool, len(r.Threads))
		for id, thread := range r.Threads {
			admitted[id] = query.Threads.Admits(thread)
		}
		for i := first; i < end; i++ {
			rows := r.Moments[i].Rows
			for j := range rows {
				row := &rows[j]
				picked := row.Event == query.Event && admitted[row.Thread] && query.Threads.AdmitsState(row.State)
				if picked && !yield(i, row) {
					return
				}
			}
		}
	}
}
