// Package export picks what a file or a report is to hold, and spells out its stacks.
package export

import (
	"fmt"
	"math"
	"time"

	"jtop/internal/profile"
	"jtop/internal/text"
)

// Options say what part of a recording to export. A snapshot ignores them and holds everything.
type Options struct {
	Query      profile.Query
	Threads    bool // begin each stack with its thread
	Signatures bool // name each Java method with its parameters, which keeps overloads apart
	OwnCode    bool // keep only the application's frames in the profiles
	// OneEvent keeps the other events out of a format that can hold several.
	OneEvent bool
}

// Queries returns the query, and then its like for each other event that was recorded.
func (o *Options) Queries(r *profile.Recording) []profile.Query {
	queries := []profile.Query{o.Query}
	for _, event := range r.RecordedEvents() {
		if query := o.Query; event != query.Event && !o.OneEvent {
			query.Event = event
			queries = append(queries, query)
		}
	}
	return queries
}

// NameOf is a method's name in an export. With signatures, every Java method has its parameters, overloaded or
// not, so that its name does not depend on what else a run happened to sample.
func (o *Options) NameOf(method *profile.Method) string {
	if o.Signatures && method.Descriptor != "" {
		return method.Name + text.FullParameters(method.Descriptor)
	}
	return method.Name
}

// SamplePeriod returns the weight that counts as one sample. When all samples weigh the same, that
// is their weight. Otherwise, counting them would distort the picture, so heavy ones count as several.
func SamplePeriod(r *profile.Recording, query profile.Query) int64 {
	if query.Event.Unit() != profile.Nanoseconds {
		return 1
	}
	var weight, count int64
	shortest := int64(math.MaxInt64)
	for _, row := range r.Rows(query) {
		weight, count = weight+row.Weight, count+int64(row.Count)
		if row.Count > 0 && row.Weight > 0 {
			shortest = min(shortest, row.Weight/int64(row.Count))
		}
	}
	period := weight / max(count, 1)
	switch {
	case query.Event == profile.CPU && shortest < period/4*3: // the rate changed
		period = shortest
	case query.Event != profile.CPU && r.Status.Hz > 0: // one look at a waiting thread stands for many ticks
		period = min(period, int64(time.Second)/int64(r.Status.Hz))
	}
	return max(period, 1)
}

// Title says whose profile it is, and of what.
func Title(r *profile.Recording, query profile.Query) string {
	return fmt.Sprintf("%s: %v", Subject(r), query.Event)
}

// Subject names the JVM or the file that a recording is of.
func Subject(r *profile.Recording) string {
	if r.Target.PID == 0 {
		return r.Target.Name
	}
	return fmt.Sprintf("%s (%d)", r.Target.Name, r.Target.PID)
}

// TimeSpan returns when the moments that a query picks begin, and how long they last.
func TimeSpan(r *profile.Recording, query profile.Query) (start time.Time, length time.Duration) {
	moments := r.Between(query.From, query.To)
	if len(moments) == 0 {
		return r.Start, 0
	}
	start = r.Start.Add(time.Duration(moments[0].Second) * time.Second)
	end := r.Start.Add(time.Duration(moments[len(moments)-1].End()) * time.Second)
	if r.Sampled.From.After(start) {
		start = r.Sampled.From
	}
	if !r.Sampled.To.IsZero() && r.Sampled.To.Before(end) {
		end = r.Sampled.To
	}
	return start, max(end.Sub(start), 0)
}
