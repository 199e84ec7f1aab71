// Package doctor finds out what jtop can do on a machine and to a JVM. It tries each thing rather than judge by
// versions or user ids: kernels get backports, and seccomp or a security module can refuse even root.
package doctor

import (
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// Verdict says how much a finding matters.
type Verdict string

// The verdicts.
const (
	OK      Verdict = "ok"
	Limited Verdict = "limited" // jtop works, with something missing
	Failed  Verdict = "FAILED"  // no CPU samples, or nothing at all
)

// Finding is the result of one check. Unless all is well, its detail ends in the cure.
type Finding struct {
	Verdict Verdict
	Subject string
	Detail  string
}

// resultOf gives the verdict if there is an error, and otherwise says what is well.
func resultOf(subject, well string, err error, verdict Verdict) Finding {
	if err != nil {
		return Finding{verdict, subject, err.Error()}
	}
	return Finding{OK, subject, well}
}

var capabilities = []struct {
	bit  int
	name string
}{
	{unix.CAP_BPF, "BPF"}, {unix.CAP_PERFMON, "PERFMON"}, {unix.CAP_SYS_PTRACE, "SYS_PTRACE"},
	{unix.CAP_DAC_READ_SEARCH, "DAC_READ_SEARCH"}, {unix.CAP_CHECKPOINT_RESTORE, "CHECKPOINT_RESTORE"},
	{unix.CAP_SYSLOG, "SYSLOG"}, {unix.CAP_KILL, "KILL"}, {unix.CAP_SETUID, "SETUID"}, {unix.CAP_SETGID, "SETGID"},
	{unix.CAP_SYS_ADMIN, "SYS_ADMIN"},
}

// Privileges describes who jtop is, with those of its capabilities that it has a use for.
func Privileges() string {
	var sets [2]unix.CapUserData
	_ = unix.Capget(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &sets[0]) // a failure leaves none
	var held []string
	for _, capability := range capabilities {
		if sets[capability.bit/32].Effective&(1<<(capability.bit%32)) != 0 {
			held = append(held, capability.name)
		}
	}
	switch len(held) {
	case 0:
		held = []string{"no capabilities"}
	case len(capabilities):
		held = []string{"all capabilities"}
	}
	who := fmt.Sprintf("user %d with %s", os.Geteuid(), strings.Join(held, ", "))
	if mode, _ := unix.PrctlRetInt(unix.PR_GET_SECCOMP, 0, 0, 0, 0); mode > 0 {
		who += ", under a seccomp filter"
	}
	return who
}
