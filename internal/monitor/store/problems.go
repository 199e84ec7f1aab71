package store

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"jtop/internal/profile/history"
)

// Rank orders the problems, as a narrow screen shows only the first.
type Rank int

// The ranks, worst first.
const (
	Broken   Rank = iota // something is not recorded at all
	Degraded             // it is recorded less well than usual
	Remark
)

// Topic is something that can have one problem at a time.
type Topic struct {
	Rank Rank
	Name string
}

// SetProblem says in the status what is wrong, and the cure. An empty text says that it no longer is.
func (s *Store) SetProblem(topic Topic, text string) {
	s.Update(func(r *history.Recorder) {
		s.problems[topic] = text
		if text == "" {
			delete(s.problems, topic)
		}
		var texts []string
		for _, topic := range slices.SortedFunc(maps.Keys(s.problems), compareTopics) {
			texts = append(texts, s.problems[topic])
		}
		r.Status.Problem = strings.Join(texts, "; ")
	})
}

func compareTopics(a, b Topic) int {
	return cmp.Or(cmp.Compare(a.Rank, b.Rank), cmp.Compare(a.Name, b.Name))
}
