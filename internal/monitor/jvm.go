package monitor

import (
	"fmt"
	"slices"
	"sync"
	"time"

	"jtop/internal/hotspot"
	"jtop/internal/proc"
	"jtop/internal/profile"
	"jtop/internal/secret"
)

func describeJVM(vm *hotspot.VM) profile.JVMReport {
	report := profile.JVMReport{Version: vm.Description(), Command: secret.Text(vm.Command())}
	for _, argument := range vm.Arguments() {
		report.Arguments = append(report.Arguments, secret.Argument(argument))
	}
	return report
}

// survey reads what changes slowly. What it cannot read keeps its last value.
func (w *heapWatch) survey() {
	w.surveying.Lock()
	defer w.surveying.Unlock()
	m := w.monitor
	footprint, footprintErr := w.footprint.Read()
	memory := w.cgroup.Memory()
	open, limit, descriptorsErr := m.process.Descriptors()
	flags := m.vm.ChangedFlags()
	properties, propertiesErr := m.vm.Properties()
	if m.process.Exited() {
		return
	}
	w.masks.apply(flags, properties)
	w.amend(func() {
		w.heap.OffHeap, w.surveyNotes = footprint.OffHeap, footprint.Notes
		w.heap.Resident = profile.Resident{Total: footprint.Total, Parts: footprint.Parts, CgroupLimit: memory.Limit, CgroupUsed: memory.Used}
		if footprintErr != nil {
			w.surveyNotes = append(w.surveyNotes, fmt.Sprintf("RSS cannot be split: %v.", footprintErr))
		}
		w.jvm.Flags, w.jvm.Notes = flags, nil
		if descriptorsErr == nil {
			w.jvm.Descriptors, w.jvm.DescriptorLimit = open, limit
		}
		if propertiesErr == nil {
			w.jvm.Properties = properties
		} else if w.jvm.Properties == nil {
			w.jvm.Notes = []string{fmt.Sprintf("jtop could not yet %v.", propertiesErr)}
		}
	})
}

// maskedValues remembers the last survey's settings, as masking costs more than reading them.
type maskedValues map[profile.Setting]string

func (m *maskedValues) apply(flags, properties []profile.Setting) {
	now := maskedValues{}
	for _, settings := range [][]profile.Setting{flags, properties} {
		for i, setting := range settings {
			value, known := (*m)[setting]
			if !known {
				value = secret.Value(setting.Name, setting.Value)
			}
			now[setting], settings[i].Value = value, value
		}
	}
	*m = now
}

// noteQuota needs w.mu.
func (w *heapWatch) noteQuota(now proc.CgroupCPU) {
	before := w.jvm.CPUQuota
	if w.jvm.CPUQuota = nil; now.Cores == 0 {
		return
	}
	w.jvm.CPUQuota = (*profile.CPUQuota)(&now)
	if before != nil {
		w.vitals.Periods = max(now.Periods-before.Periods, 0)
		w.vitals.ThrottledPeriods = max(now.ThrottledPeriods-before.ThrottledPeriods, 0)
	}
}

// Each kind of event has its own share of the log, so that a burst of compilations does not push out the rest.
const (
	maxLogEntriesOfAKind = 300
	maxLogCharacters     = 300
)

// eventLog is safe for concurrent use.
type eventLog struct {
	mu     sync.Mutex
	byKind map[profile.LogKind][]profile.LogEntry
	merged []profile.LogEntry // nil after a change
}

// logEvent adds a line to the JVM's log. It can be called from any goroutine, with any lock held.
func (m *Monitor) logEvent(kind profile.LogKind, text string) {
	entry := profile.LogEntry{Time: time.Now(), Kind: kind, Text: fmt.Sprintf("%.*s", maxLogCharacters, text)}
	log := &m.heap.log
	log.mu.Lock()
	defer log.mu.Unlock()
	if log.byKind == nil {
		log.byKind = map[profile.LogKind][]profile.LogEntry{}
	}
	log.byKind[kind], log.merged = appendBounded(log.byKind[kind], entry, maxLogEntriesOfAKind), nil
}

func (l *eventLog) entries() []profile.LogEntry {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.merged == nil {
		for _, entries := range l.byKind {
			l.merged = append(l.merged, entries...)
		}
		slices.SortFunc(l.merged, func(a, b profile.LogEntry) int { return a.Time.Compare(b.Time) })
	}
	return l.merged
}
