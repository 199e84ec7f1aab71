package discover

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"jtop/internal/jvm/hotspot"
	"jtop/internal/jvm/proc"
	"jtop/internal/profile"
)

// Resolve returns the id of the process that a word names: by its number, or as the one JVM with that
// main class or jar. The class's package and the jar's extension may be left out.
func Resolve(word string) (pid int, err error) {
	if pid, err := strconv.Atoi(word); err == nil {
		return pid, refuseWrapper(pid)
	}
	jvms, err := scan()
	if err != nil {
		return 0, err
	}
	return choose(jvms, word)
}

// refuseWrapper names the JVMs below a process that is none itself, such as a start script or a container's init.
// It does not pick one, for the same reason as choose.
func refuseWrapper(pid int) error {
	process, err := proc.Open(pid)
	if err != nil {
		return nil // the caller's own attempt says why
	}
	defer process.Close()
	if hasVMThread(process) {
		return nil
	}
	var below []profile.RunningJVM
	for _, child := range family(pid)[1:] {
		if jvm, found := inspect(child); found {
			below = append(below, jvm)
		}
	}
	if len(below) == 0 {
		return nil
	}
	if _, err := hotspot.Open(process); !errors.Is(err, hotspot.ErrNotJVM) {
		return nil
	}
	status, _ := process.Status()
	cure := "runs one: use -p "
	if len(below) > 1 {
		cure = fmt.Sprintf("runs %d: give -p one of ", len(below))
	}
	return fmt.Errorf("process %d (%q) is %w, but %s%s", pid, status.Name, hotspot.ErrNotJVM, cure, listChoices(below))
}

func listChoices(jvms []profile.RunningJVM) string {
	var choices []string
	for _, jvm := range jvms {
		choices = append(choices, fmt.Sprintf("%d (%s of %s)", jvm.PID, jvm.Name, jvm.User))
	}
	return strings.Join(choices, ", ")
}

// choose never goes by a part of a word, since the command may pause the JVM that it finds.
func choose(jvms []profile.RunningJVM, word string) (pid int, err error) {
	matches := slices.DeleteFunc(slices.Clone(jvms), func(jvm profile.RunningJVM) bool { return jvm.Name != word })
	if len(matches) == 0 {
		matches = slices.DeleteFunc(slices.Clone(jvms), func(jvm profile.RunningJVM) bool { return !answersTo(jvm, word) })
	}
	switch len(matches) {
	case 0:
		return 0, fmt.Errorf("no JVM has the main class or jar %q: `jtop list` shows the running ones", word)
	case 1:
		return matches[0].PID, nil
	}
	return 0, fmt.Errorf("%d JVMs match %q: give -p one of %s", len(matches), word, listChoices(matches))
}

func answersTo(j profile.RunningJVM, word string) bool {
	short := j.Name[strings.LastIndexByte(j.Name, '.')+1:]
	if slices.Contains([]string{"jar", "war", "java"}, short) {
		short = strings.TrimSuffix(j.Name, "."+short)
	}
	return strings.EqualFold(path.Base(word), j.Name) || strings.EqualFold(word, short)
}
