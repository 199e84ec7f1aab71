package threaddump

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"time"

	"jtop/internal/format/limits"
	"jtop/internal/profile"
)

var jsonStart = regexp.MustCompile(`^\s*\{\s*("threadDump"\s*:|"threads"\s*:\s*\[\s*\{[^{]*"activity"\s*:)`)

// IsJSON reports whether a file is one of Thread.dump_to_file -format=json, or of `jtop threads --json`.
func IsJSON(head []byte) bool { return jsonStart.Match(head) }

// number is in quotes up to JDK 26.
type number int64

func (n *number) UnmarshalJSON(text []byte) error {
	whole, _, _ := bytes.Cut(bytes.Trim(text, `"`), []byte("."))
	value, _ := strconv.ParseInt(string(whole), 10, 64)
	*n = number(max(value, 0))
	return nil
}

type jsonThread struct {
	Name, State string
	TID         number
	Virtual     bool
	Stack       []string

	// The JDK's, from 25 on.
	BlockedOn, WaitingOn string
	ParkBlocker          struct {
		Object string
		Owner  number
	}
	MonitorsOwned []struct{ Locks []string }

	// jtop's.
	Activity string
	ID       *number
	Daemon   bool
	CPU      time.Duration `json:"cpu_ns"`
	WaitsFor struct {
		Kind           profile.WaitKind
		Class, Address string
		OwnerTID       number `json:"owner_tid"`
		OwnerID        number `json:"owner_id"`
	} `json:"waits_for"`
}

// ReadJSON reads a thread at a time, as there may be a million.
func (r *Reader) ReadJSON(file io.Reader) error {
	const largestValue = 16 << 20
	limited := &io.LimitedReader{R: file}
	in := json.NewDecoder(limited)
	var key json.Token
	depth, inThreads := 0, false
	var err error
	for err == nil && r.err == nil {
		limited.N = largestValue
		if inThreads = inThreads && in.More(); inThreads {
			var t jsonThread
			if err = in.Decode(&t); err == nil {
				r.addJSONThread(&t)
			}
			continue
		}
		var token json.Token
		switch token, err = in.Token(); token {
		case json.Delim('{'), json.Delim('['):
			if depth++; depth == 1 {
				r.beginDump()
			}
			inThreads = key == "threads" && token == json.Delim('[')
			r.check(depth, 16, "levels of JSON")
		case json.Delim('}'), json.Delim(']'):
			depth--
		default:
			if depth == 2 {
				r.dump.describe(key, token)
			}
		}
		key = token
	}
	cut := errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
	if r.dump != nil {
		r.dump.unfinished = depth > 0
	}
	r.EndFile(nil)
	if r.err == nil && (!cut || r.threads == 0) {
		return limits.Damaged(err)
	}
	return r.err
}

func (d *dump) describe(key, value json.Token) {
	switch text := fmt.Sprint(value); key {
	case "time":
		at, _ := time.Parse(time.RFC3339, text)
		d.time = at.Local()
	case "runtimeVersion":
		d.version = version.FindString(text)
	case "processId":
		pid, _ := strconv.ParseFloat(text, 32)
		d.pid = max(int(int32(pid)), 0)
	}
}

func (r *Reader) addJSONThread(j *jsonThread) {
	t := &Thread{Thread: profile.Thread{Name: j.Name, Virtual: j.Virtual}, Java: &profile.JavaThread{ID: int64(j.TID), State: stateOf(j.State)}}
	own := j.Activity != ""
	if own {
		t.TID, t.cpu, t.Java = max(int(int32(j.TID)), 0), j.CPU, nil
		if j.ID != nil {
			t.Java = &profile.JavaThread{ID: int64(*j.ID), State: stateOf(j.State), Daemon: j.Daemon}
		}
		t.Virtual = t.Virtual && t.Java != nil
	}
	r.beginThread(t)
	r.dump.piecemeal, r.dump.stateless = true, j.State == ""
	for _, call := range j.Stack {
		r.addFrame(call)
	}
	// JDK 21 does not mark them.
	if last := len(r.stack) - 1; last >= 0 && !own && r.methodOf(r.stack[last]) == "java.lang.VirtualThread.run" {
		t.Virtual = true
	}
	r.waitFor(profile.MonitorWait, j.WaitingOn)
	r.waitFor(profile.Parked, j.ParkBlocker.Object)
	r.waitFor(profile.MonitorEnter, j.BlockedOn)
	t.ownerID = int64(cmp.Or(j.ParkBlocker.Owner, j.WaitsFor.OwnerID))
	for _, frame := range j.MonitorsOwned {
		for _, lock := range frame.Locks {
			r.hold(lock)
		}
	}
	r.topHeld = 0
	switch wait := j.WaitsFor; wait.Kind {
	case profile.LockAcquire:
		wait.Kind = profile.Parked
		fallthrough
	case profile.MonitorEnter, profile.MonitorWait, profile.ClassInit, profile.Parked:
		address, _ := strconv.ParseUint(wait.Address, 0, 64)
		t.Wait, t.Lock, t.ownerTID = wait.Kind, Object{r.className(wait.Class), address}, int(wait.OwnerTID)
	}
}
