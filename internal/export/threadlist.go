package export

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"jtop/internal/profile"
	"jtop/internal/text"
)

// WriteThreadTable writes one line a thread, busiest first, and then the deadlocks.
// It leaves errors to the writer, which should be buffered.
func WriteThreadTable(out io.Writer, report *profile.ThreadReport) {
	const row = "%8v %6v  %-6s %-13s %-13s %5s %5s %5s %10s  %s\n"
	threads := report.Admitted(profile.ThreadFilter{})
	slices.SortStableFunc(threads, func(a, b *profile.ThreadInfo) int { return cmp.Compare(b.CPU(), a.CPU()) })
	fmt.Fprintf(out, row, "TID", "ID", "ROLE", "JAVA", "STATE", "USR%", "SYS%", "RUNQ%", "ALLOC/s", "NAME")
	figure := func(percent float64) string { return strconv.FormatFloat(percent, 'f', 1, 64) }
	for _, t := range threads {
		id, state, allocation := "-", "-", "-"
		if t.Java != nil {
			id, state, allocation = strconv.FormatInt(t.Java.ID, 10), t.Java.State, text.Bytes(t.Allocation)
		}
		name, doing := t.Name, t.Doing()
		if t.Stall.Stuck() && t.State != profile.Blocked {
			doing = "stuck"
		}
		if note := strings.Trim(report.Note(t)+", "+t.Stall.String(), ", "); note != "" {
			name += "  (" + note + ")"
		}
		fmt.Fprintf(out, row, t.TID, id, t.Role, state, doing, figure(t.User), figure(t.System), figure(t.RunQueue),
			allocation, text.Clean(name))
	}
	for _, cycle := range report.Deadlocks {
		fmt.Fprintln(out, "DEADLOCK:", text.Clean(report.DescribeCycle(cycle)))
	}
}

type threadJSON struct {
	Name     string       `json:"name"`
	TID      int          `json:"tid"`
	State    string       `json:"state"` // Java's; RUNNABLE for a thread that Java does not know, as in jstack
	Activity string       `json:"activity"`
	OSState  string       `json:"os_state"`
	Role     profile.Role `json:"role"`
	*javaJSON
	profile.ThreadRates
	CPUTime  int64         `json:"cpu_ns"`
	Stack    []string      `json:"stack"`
	Sampled  bool          `json:"stack_sampled,omitempty"`
	Stale    bool          `json:"stale,omitempty"`
	WaitsFor *waitJSON     `json:"waits_for,omitempty"`
	Stall    profile.Stall `json:"stall,omitzero"`
	Stuck    bool          `json:"stuck"`
}

type javaJSON struct {
	ID        int64  `json:"id"`
	Group     string `json:"group"`
	Daemon    bool   `json:"daemon"`
	Priority  int    `json:"priority"`
	Allocated int64  `json:"allocated_bytes"`
	Carries   string `json:"carries,omitempty"`
}

type waitJSON struct {
	Kind     profile.WaitKind `json:"kind"`
	Class    string           `json:"class"`
	Address  string           `json:"address"`
	Owner    string           `json:"owner,omitempty"`
	OwnerTID int              `json:"owner_tid,omitempty"`
	NoOwner  string           `json:"no_owner,omitempty"`
}

// WriteThreadsJSON writes the threads with their stacks, and the deadlocks.
func WriteThreadsJSON(out io.Writer, report *profile.ThreadReport) error {
	document := struct {
		Threads   []threadJSON `json:"threads"`
		Deadlocks [][]string   `json:"deadlocks"`
	}{[]threadJSON{}, [][]string{}}
	stacks := map[int][]string{}
	for _, t := range report.Admitted(profile.ThreadFilter{}) {
		if stacks[t.Stack] == nil {
			stacks[t.Stack] = report.JavaStack(t)
		}
		entry := newThreadJSON(report, t)
		entry.Stack = stacks[t.Stack]
		document.Threads = append(document.Threads, entry)
	}
	for _, cycle := range report.Deadlocks {
		document.Deadlocks = append(document.Deadlocks, report.NamesOf(cycle))
	}
	encoder := text.NewJSONEncoder(out)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(document)
}

func newThreadJSON(report *profile.ThreadReport, t *profile.ThreadInfo) threadJSON {
	entry := threadJSON{
		Name: t.Name, TID: t.TID, State: "RUNNABLE", Activity: t.State.String(), OSState: t.OSState, Role: t.Role,
		ThreadRates: t.ThreadRates, CPUTime: int64(t.CPUTime), Sampled: t.Sampled, Stale: t.Stale,
		Stall: t.Stall, Stuck: t.Stall.Stuck(),
	}
	if java := t.Java; java != nil {
		entry.State = java.State
		entry.javaJSON = &javaJSON{java.ID, java.Group, java.Daemon, java.Priority, t.Allocated, java.Carries}
	}
	if lock := report.LockOf(t); lock != nil {
		entry.WaitsFor = &waitJSON{
			Kind: lock.Kind, Class: lock.Class, Address: fmt.Sprintf("%#x", lock.Address), OwnerTID: lock.Owner, NoOwner: lock.NoOwner,
		}
		if lock.Owner != 0 {
			entry.WaitsFor.Owner = report.NameOf(lock.Owner)
		}
	}
	return entry
}
