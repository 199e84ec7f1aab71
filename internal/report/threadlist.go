package report

import (
	"bytes"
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
		if t.Virtual {
			fmt.Fprintf(out, row, "-", id, "virt", state, doing, "-", "-", "-", "-", text.Clean(name))
			continue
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
	*virtualJSON
	profile.ThreadRates
	CPUTime  int64         `json:"cpu_ns"`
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

type virtualJSON struct {
	Virtual  bool   `json:"virtual"`
	Pinned   bool   `json:"pinned"`
	PinnedBy string `json:"pinned_by,omitempty"`
}

type waitJSON struct {
	Kind     profile.WaitKind `json:"kind"`
	Class    string           `json:"class"`
	Address  string           `json:"address"`
	Owner    string           `json:"owner,omitempty"`
	OwnerTID int              `json:"owner_tid,omitempty"`
	OwnerID  int64            `json:"owner_id,omitempty"`
	NoOwner  string           `json:"no_owner,omitempty"`
}

// WriteThreadsJSON writes the threads with their stacks, and the deadlocks. withVirtual says of each thread whether it
// is virtual. There may be a million, so it writes one at a time, and encodes each stack once.
func WriteThreadsJSON(out io.Writer, report *profile.ThreadReport, withVirtual bool) error {
	var buffer bytes.Buffer
	var err error
	encoder := text.NewJSONEncoder(&buffer)
	encoder.SetEscapeHTML(false)
	encode := func(value any, indent string) []byte {
		buffer.Reset()
		encoder.SetIndent(indent, "  ")
		err = cmp.Or(err, encoder.Encode(value))
		return bytes.TrimSpace(buffer.Bytes())
	}
	fmt.Fprint(out, "{\n  \"threads\": [")
	stacks, separator := map[int]string{}, ""
	for _, t := range report.Admitted(profile.ThreadFilter{}) {
		if stacks[t.Stack] == "" {
			stacks[t.Stack] = string(encode(report.JavaStack(t), "      "))
		}
		entry := newThreadJSON(report, t)
		if withVirtual {
			entry.virtualJSON = &virtualJSON{t.Virtual, t.Pinned != "", t.Pinned}
		}
		fields := bytes.TrimSuffix(encode(entry, "    "), []byte("\n    }"))
		fmt.Fprintf(out, "%s\n    %s,\n      \"stack\": %s\n    }", separator, fields, stacks[t.Stack])
		separator = ","
	}
	deadlocks := [][]string{}
	for _, cycle := range report.Deadlocks {
		deadlocks = append(deadlocks, report.NamesOf(cycle))
	}
	_, writeErr := fmt.Fprintf(out, "\n  ],\n  \"deadlocks\": %s\n}\n", encode(deadlocks, "  "))
	return cmp.Or(err, writeErr)
}

func newThreadJSON(report *profile.ThreadReport, t *profile.ThreadInfo) threadJSON {
	entry := threadJSON{
		Name: t.Name, TID: max(t.TID, 0), State: "RUNNABLE", Activity: t.State.String(), OSState: t.OSState, Role: t.Role,
		ThreadRates: t.ThreadRates, CPUTime: int64(t.CPUTime), Sampled: t.Sampled, Stale: t.Stale,
		Stall: t.Stall, Stuck: t.Stall.Stuck(),
	}
	if java := t.Java; java != nil {
		entry.State = java.State
		entry.javaJSON = &javaJSON{java.ID, java.Group, java.Daemon, java.Priority, t.Allocated, java.Carries}
	}
	if lock := report.LockOf(t); lock != nil {
		entry.WaitsFor = &waitJSON{
			Kind: lock.Kind, Class: lock.Class, Address: fmt.Sprintf("%#x", lock.Address), OwnerTID: max(lock.Owner, 0), NoOwner: lock.NoOwner,
		}
		if lock.Owner != 0 {
			entry.WaitsFor.Owner = report.NameOf(lock.Owner)
		}
		if owner := report.OwnerOf(t); owner != nil && owner.Virtual {
			entry.WaitsFor.OwnerID = owner.Java.ID
		}
	}
	return entry
}
