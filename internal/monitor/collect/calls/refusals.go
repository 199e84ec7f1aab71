package calls

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"jtop/internal/monitor/collect"
	"jtop/internal/profile"
	"jtop/sampler"
)

// checkUnasked refuses breakpoints that nobody has asked for, if they could cost more than their budget or leave a trace.
func checkUnasked(env collect.Env, event profile.Event, breakpoints []sampler.Breakpoint) error {
	// The other functions take so long themselves that a breakpoint adds little, however often they are called.
	canStorm := event == profile.Exception || event == profile.NativeAlloc
	switch {
	case canStorm && !sampler.RemovesAtOnce():
		return errors.New("before Linux 6.10 its breakpoints go out too slowly to be set unasked")
	case slices.ContainsFunc(breakpoints, sampler.Breakpoint.LeavesMapping) && takesCheckpoints(env):
		return errors.New("its breakpoints would leave a mapping in the JVM that makes a checkpoint fail")
	}
	return nil
}

// takesCheckpoints reports whether the JVM is set up for CRaC, whose CRIU refuses a process with the mapping [uprobes].
func takesCheckpoints(env collect.Env) bool {
	isCRaC := func(argument string) bool { return strings.HasPrefix(argument, "-XX:CRaC") }
	return env.VM.TextFlag("CRaCCheckpointTo") != "" || slices.ContainsFunc(env.VM.Arguments(), isCRaC)
}

// checkReturnHooks refuses where they would kill the JVM. From Linux 6.11 they return through a new system call,
// which seccomp filters such as Docker's forbid until 6.12.14 and 6.13.3.
func checkReturnHooks(env collect.Env) error {
	var system unix.Utsname
	status, err := os.ReadFile(env.Process.Path("status"))
	if err := errors.Join(err, unix.Uname(&system)); err != nil {
		return err
	}
	if runtime.GOARCH == "amd64" && returnHooksKill(unix.ByteSliceToString(system.Release[:]), status) {
		return errors.New("on this kernel that would crash a JVM under seccomp: use the event page-faults, or Linux 6.12.14, 6.13.3 or later")
	}
	return nil
}

var filtered = regexp.MustCompile(`(?m)^Seccomp:\s*[1-9]`)

func returnHooksKill(release string, status []byte) bool {
	var major, minor, patch int
	_, _ = fmt.Sscanf(release, "%d.%d.%d", &major, &minor, &patch) // what is missing is 0
	broken := minor == 11 || minor == 12 && patch < 14 || minor == 13 && patch < 3
	return major == 6 && broken && filtered.Match(status)
}
