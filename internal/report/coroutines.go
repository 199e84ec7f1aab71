package report

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"jtop/internal/profile"
	"jtop/internal/text"
)

// Coroutines are suspended ones with the same name and stack.
type Coroutines struct {
	Name    string `json:"name"`
	Count   int    `json:"count"`
	WaitsIn string `json:"waits_in"`
	Site    string `json:"site"`
	// LikelyHolder is where the coroutine is that seems to hold their Mutex.
	LikelyHolder string   `json:"likely_holder,omitempty"`
	Stack        []string `json:"stack"`
}

// CoroutinesOf returns those of a recording's last report on threads, the most numerous first.
func CoroutinesOf(r *profile.Recording) []Coroutines {
	groups, report := []Coroutines{}, r.ThreadReport
	if report == nil {
		return groups
	}
	siteOf := func(t *profile.ThreadInfo) string {
		stack := report.StackOf(t)
		site, _ := r.Application.Where(stack[min(len(stack), 1):])
		return site.Spelled()
	}
	for _, t := range report.Admitted(profile.ThreadFilter{}) {
		stack := report.StackOf(t)
		if !t.IsCoroutine() || len(stack) == 0 {
			continue
		}
		parts := strings.Split(stack[0].Name, ".")
		// The packages say nothing here.
		wait := slices.DeleteFunc(parts[:len(parts)-1:len(parts)-1], func(part string) bool { return part == strings.ToLower(part) })
		group := Coroutines{Name: t.Name, Count: t.Size(), WaitsIn: strings.Join(append(wait, parts[len(parts)-1]), "."), Site: siteOf(t)}
		for _, call := range stack {
			group.Stack = append(group.Stack, call.Spelled())
		}
		if holder := report.OwnerOf(t); holder != nil {
			group.LikelyHolder = siteOf(holder)
		}
		groups = append(groups, group)
	}
	slices.SortStableFunc(groups, func(a, b Coroutines) int { return b.Count - a.Count })
	return groups
}

// WriteCoroutines writes a line for each group. It leaves errors to the writer, which should be buffered.
func WriteCoroutines(out io.Writer, groups []Coroutines, withStacks bool) {
	const row = "%7v  %-27s  %-28s  %s\n"
	fmt.Fprintf(out, row, "COUNT", "WAITS IN", "NAME", "WHERE")
	for _, group := range groups {
		where := group.Site
		if group.LikelyHolder != "" {
			where += ", likely held in " + group.LikelyHolder
		}
		fmt.Fprintf(out, row, group.Count, text.Clean(group.WaitsIn), text.Clean(group.Name), text.Clean(where))
		if withStacks {
			for _, frame := range group.Stack {
				fmt.Fprintf(out, "\tat %s\n", text.Clean(frame))
			}
			fmt.Fprintln(out)
		}
	}
}
