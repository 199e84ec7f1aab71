package profile

import "iter"

// Query picks rows from a recording.
type Query struct {
	Event    Event
	From, To int // seconds; a moment that overlaps [From, To) counts whole
	Threads  ThreadFilter
}

// Whole returns the query for all of an event's rows.
func (r *Recording) Whole(event Event) Query { return Query{Event: event, To: r.End()} }

// Rows yields the rows that the query picks, each with the index of its moment.
func (r *Recording) Rows(query Query) iter.Seq2[int, *Row] {
	return func(yield func(int, *Row) bool) {
		admitted := make([]bool, len(r.Threads))
		for id, thread := range r.Threads {
			admitted[id] = query.Threads.Admits(thread)
		}
		for i := range r.Moments {
			moment := &r.Moments[i]
			if moment.End() <= query.From || moment.Second >= query.To {
				continue
			}
			for j := range moment.Rows {
				row := &moment.Rows[j]
				picked := row.Event == query.Event && admitted[row.Thread] && query.Threads.AdmitsState(row.State)
				if picked && !yield(i, row) {
					return
				}
			}
		}
	}
}
