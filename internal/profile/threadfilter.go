package profile

import (
	"slices"
	"strconv"
	"strings"
)

// ThreadFilter picks threads and states. Its zero value lets everything through. Its methods return
// changed copies, so a filter can be shared.
//
// A pattern is a thread's whole name, in which * stands for any text, or tid=N for an OS id.
type ThreadFilter struct {
	Only    *Thread  `json:"only,omitempty"`    // narrows to one thread, whatever the patterns say
	Include []string `json:"include,omitempty"` // if there are any, a thread must match one
	Exclude []string `json:"exclude,omitempty"`
	Ignored []State  `json:"ignored,omitempty"`
}

// TIDPattern returns the pattern that matches the thread with an OS id.
func TIDPattern(tid int) string { return "tid=" + strconv.Itoa(tid) }

// IsZero reports whether the filter lets everything through.
func (f ThreadFilter) IsZero() bool {
	return f.Only == nil && len(f.Include)+len(f.Exclude)+len(f.Ignored) == 0
}

// Admits reports whether the filter lets the thread through.
func (f ThreadFilter) Admits(thread Thread) bool {
	if f.Only != nil {
		// The OS id outlasts a change of name.
		return f.Only.TID == thread.TID && (thread.TID != 0 || f.Only.Name == thread.Name) || f.Only.standsFor(thread)
	}
	return (len(f.Include) == 0 || slices.ContainsFunc(f.Include, thread.Matches)) &&
		!slices.ContainsFunc(f.Exclude, thread.Matches)
}

// AdmitsState reports whether the filter lets the state through.
func (f ThreadFilter) AdmitsState(state State) bool { return !slices.Contains(f.Ignored, state) }

// Including returns the filter with a pattern let in. If that pattern was kept out, this only undoes that.
func (f ThreadFilter) Including(pattern string) ThreadFilter {
	if slices.Contains(f.Exclude, pattern) {
		f.Exclude = without(f.Exclude, pattern)
		if len(f.Include) == 0 {
			return f
		}
	}
	f.Include = append(without(f.Include, pattern), pattern)
	return f
}

// Excluding returns the filter with a pattern kept out.
func (f ThreadFilter) Excluding(pattern string) ThreadFilter {
	f.Exclude = append(without(f.Exclude, pattern), pattern)
	return f
}

// Ignoring returns the filter with a state ignored, or no longer ignored.
func (f ThreadFilter) Ignoring(state State, ignore bool) ThreadFilter {
	f.Ignored = without(f.Ignored, state)
	if ignore {
		f.Ignored = append(f.Ignored, state)
	}
	return f
}

func without[T comparable](list []T, unwanted T) []T {
	return slices.DeleteFunc(slices.Clone(list), func(item T) bool { return item == unwanted })
}

// String describes the filter in a few words.
func (f ThreadFilter) String() string {
	text := "all threads"
	switch {
	case f.Only != nil:
		text = f.Only.Name
	case len(f.Include) > 0:
		text = "threads " + strings.Join(f.Include, ", ")
	}
	if f.Only == nil && len(f.Exclude) > 0 {
		text += " but " + strings.Join(f.Exclude, ", ")
	}
	for _, state := range f.Ignored {
		text += ", not " + state.String()
	}
	return text
}

// Matches reports whether the thread fits a ThreadFilter's pattern.
func (t Thread) Matches(pattern string) bool {
	if id, byID := strings.CutPrefix(pattern, "tid="); byID {
		tid, err := strconv.Atoi(id)
		return err == nil && tid == t.TID
	}
	prefix, pattern, wild := strings.Cut(pattern, "*")
	name, fits := strings.CutPrefix(t.Name, prefix)
	if !wild {
		return fits && name == ""
	}
	for fits {
		var part string
		part, pattern, wild = strings.Cut(pattern, "*")
		if !wild {
			return strings.HasSuffix(name, part)
		}
		_, name, fits = strings.Cut(name, part)
	}
	return false
}
