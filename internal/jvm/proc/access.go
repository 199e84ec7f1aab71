package proc

import (
	"fmt"
	"os"
	"strconv"
	"strings"
)

// KernelSetting reads a number from /proc/sys/kernel. It gives 0 for one that this kernel does not have.
func KernelSetting(name string) int {
	text, _ := os.ReadFile("/proc/sys/kernel/" + name)
	number, _ := strconv.Atoi(strings.TrimSpace(string(text)))
	return number
}

// Refusal explains why the kernel does not let jtop read the process, and gives the cure.
func (p *Process) Refusal() error {
	status, _ := p.Status()
	own := status.UID == os.Geteuid() && status.UID != 0
	return fmt.Errorf("no permission to read process %d: %s", p.PID, readCure(own, KernelSetting("yama/ptrace_scope")))
}

func readCure(own bool, yamaScope int) string {
	const allow = "`sudo sysctl kernel.yama.ptrace_scope=0` lets you read your own processes"
	switch {
	case yamaScope >= 3:
		return "kernel.yama.ptrace_scope is 3, which refuses even root until the next boot: set it to 2 or less, and reboot"
	case own && yamaScope == 2:
		return "kernel.yama.ptrace_scope is 2. Run jtop with sudo, or " + allow
	case own && yamaScope == 1:
		return "kernel.yama.ptrace_scope is 1. Run jtop with sudo, or start the JVM with `jtop record -- java ...`; or " + allow
	}
	return "run jtop with sudo (in a container, it needs CAP_SYS_PTRACE and CAP_DAC_READ_SEARCH, " +
		"and a seccomp profile that allows process_vm_readv)"
}
