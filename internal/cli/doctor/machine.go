package doctor

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"time"

	"jtop/bpf/tasks"
	"jtop/internal/jvm/proc"
	"jtop/internal/profile"
	"jtop/sampler"
)

// samplePatience only ends a wait that would never end: a sample is due every few milliseconds.
const samplePatience = 10 * time.Second

// Machine checks the kernel and jtop's privileges, with jtop's own process as the target.
func Machine(method sampler.Method) []Finding {
	self, err := proc.Open(os.Getpid())
	if err != nil {
		return []Finding{{Failed, "processes", fmt.Sprintf("jtop needs /proc, mounted for its own PID namespace (%v)", err)}}
	}
	defer self.Close()
	return []Finding{
		sampleSelf(self, method),
		resultOf("thread list", "a BPF iterator lists threads", listSelf(self), Limited),
		resultOf("kernel names", "/proc/kallsyms shows addresses", nameKernel(), Limited),
	}
}

func sampleSelf(self *proc.Process, method sampler.Method) Finding {
	const subject = "CPU samples"
	s, err := sampler.Open(sampler.Config{
		Process: self, Event: profile.CPU, Period: uint64(time.Second / 199), MaxStackBytes: 128 << 10, Method: method,
	})
	if err != nil {
		return Finding{Failed, subject, err.Error()}
	}
	defer s.Close()
	// The loop spins on purpose: only a running thread is sampled.
	for deadline, sampled := time.Now().Add(samplePatience), false; !sampled; {
		if time.Now().After(deadline) {
			return Finding{Failed, subject, "the perf events open, but no sample arrives: if this is a sandbox, run jtop on its host"}
		}
		s.Drain(s.Backlog(), func(*sampler.Sample) { sampled = true })
	}
	switch traits := s.Traits(); {
	case traits.WhyNotBPF != nil:
		return Finding{Limited, subject, fmt.Sprintf("%v. Why not bpf: %v", traits, traits.WhyNotBPF)}
	case traits.Lacks != "":
		return Finding{Limited, subject, fmt.Sprintf("%v: drop --sampler for all of it", traits)}
	}
	return Finding{OK, subject, "the bpf sampler takes them"}
}

func listSelf(self *proc.Process) error {
	iterator, err := tasks.Open(self.PID)
	if err == nil {
		defer iterator.Close()
		_, err = iterator.Tasks(nil)
	}
	if err != nil {
		return errors.New("threads are read from /proc, which is slow for thousands of them: " +
			"the BPF iterator needs CAP_BPF, CAP_PERFMON and a kernel with BTF")
	}
	return nil
}

func nameKernel() error {
	// Hidden addresses read as zeros. Real ones lie at the top of the address space.
	if symbols, _ := os.ReadFile("/proc/kallsyms"); !bytes.Contains(symbols, []byte("\nffff")) {
		return errors.New("kernel frames have no names: jtop needs CAP_SYSLOG, and the sysctl kernel.kptr_restrict below 2")
	}
	return nil
}
