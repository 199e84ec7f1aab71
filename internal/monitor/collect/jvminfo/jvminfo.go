// Package jvminfo reads what a JVM says of itself and its surroundings: flags, properties, counts and limits.
package jvminfo

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"

	"jtop/internal/jvm/hotspot"
	"jtop/internal/jvm/proc"
	"jtop/internal/monitor/agentlink"
	"jtop/internal/monitor/collect"
	"jtop/internal/monitor/commands/command"
	"jtop/internal/monitor/stacks"
	"jtop/internal/profile"
	"jtop/internal/profile/history"
	"jtop/internal/secret"
	"jtop/internal/text"
)

// Collector publishes the report on the JVM, with the store's log.
type Collector struct {
	env    collect.Env
	link   *agentlink.Link
	probe  hotspot.Probe
	cgroup proc.Cgroup

	// mu guards the report, of which copies are published.
	mu     sync.Mutex
	report profile.JVMReport
	counts *hotspot.CountsReader
	vitals vitals

	surveying sync.Mutex
	masks     maskedValues
}

// New begins to read the JVM in the background.
func New(env collect.Env, link *agentlink.Link, walker *stacks.Walker) *Collector {
	vm := env.VM
	c := &Collector{env: env, link: link, cgroup: env.Process.Cgroup(), counts: vm.NewCountsReader()}
	c.probe, _ = walker.Probe()
	c.vitals = vitals{process: env.Process, endpoints: env.Process.Endpoints()}
	c.report = profile.JVMReport{Version: vm.Description(), Command: secret.Text(vm.Command()), CPUQuotaHidden: c.cgroup.HidesCPU()}
	for _, argument := range vm.Arguments() {
		c.report.Arguments = append(c.report.Arguments, secret.Argument(argument))
	}
	env.Survey(c.Survey)
	return c
}

// Tick reads the counts, the descriptors and the CPU quota.
func (c *Collector) Tick(time.Time) {
	quota := c.cgroup.CPU()
	c.amend(func() { c.noteQuota(quota) })
	c.mu.Lock()
	defer c.mu.Unlock()
	vitals := c.vitals.read(c.report.Counts)
	vitals.AwaitsSafepoint = c.env.VM.AwaitsSafepoint(&c.probe)
	c.env.Store.Update(func(r *history.Recorder) { r.Vitals.JVM = vitals })
}

// Close releases what reads the kernel.
func (c *Collector) Close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.vitals.endpoints.Close()
}

// amend changes the report and publishes it at once, with the counts as they are now.
func (c *Collector) amend(change func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	change()
	c.report.Counts, c.report.Log = cmp.Or(c.counts.Read(), c.report.Counts), c.env.Store.LogEntries()
	c.env.Store.Update(func(r *history.Recorder) { r.JVMReport = new(c.report) })
}

// Survey reads what changes slowly. What it cannot read keeps its last value.
func (c *Collector) Survey() {
	c.surveying.Lock()
	defer c.surveying.Unlock()
	open, openErr := c.env.Process.Descriptors()
	limit, limitErr := c.env.Process.DescriptorLimit()
	flags := c.env.VM.ChangedFlags()
	properties, propertiesErr := c.env.VM.Properties()
	if c.env.Process.Exited() {
		return
	}
	c.masks.apply(flags, properties)
	c.amend(func() {
		c.report.Flags, c.report.Notes = flags, nil
		if openErr == nil && limitErr == nil {
			c.report.Descriptors, c.report.DescriptorLimit = open, limit
		}
		if propertiesErr == nil {
			c.report.Properties = properties
		} else if c.report.Properties == nil {
			c.report.Notes = []string{fmt.Sprintf("jtop could not yet %v.", propertiesErr)}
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

// noteQuota needs c.mu.
func (c *Collector) noteQuota(now proc.CgroupCPU) {
	before := c.report.CPUQuota
	c.report.CPUQuota = nil
	if now.Cores == 0 {
		return
	}
	c.report.CPUQuota = (*profile.CPUQuota)(&now)
	if before != nil {
		c.env.Store.Update(func(r *history.Recorder) {
			r.Vitals.Heap.Periods = max(now.Periods-before.Periods, 0)
			r.Vitals.Heap.ThrottledPeriods = max(now.ThrottledPeriods-before.ThrottledPeriods, 0)
		})
	}
}

// CountJNIReferences is the command jnirefs.
func (c *Collector) CountJNIReferences(ctx context.Context, call *command.Call) error {
	answer, err := c.link.Ask(ctx, call.Progress, "Thread.print", "counting")
	if err != nil {
		return err
	}
	references, found := hotspot.ParseJNIReferences(answer)
	if !found {
		return agentlink.Refusal("gave no count of JNI references", answer)
	}
	references.Time = time.Now()
	c.amend(func() { c.report.JNIReferences = &references })
	_, err = fmt.Fprintf(call.Out, "Native code holds %s.\n", text.JNIReferences(&references))
	return err
}
