package discover

import (
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
)

// Resolve returns the id of the process that a word names: by its number, or as the one JVM with that
// main class or jar. The class's package and the jar's extension may be left out.
func Resolve(word string) (pid int, err error) {
	if pid, err := strconv.Atoi(word); err == nil {
		return pid, nil
	}
	jvms, err := scan()
	if err != nil {
		return 0, err
	}
	return choose(jvms, word)
}

// choose never goes by a part of a word, since the command may pause the JVM that it finds.
func choose(jvms []JVM, word string) (pid int, err error) {
	matches := slices.DeleteFunc(slices.Clone(jvms), func(jvm JVM) bool { return jvm.Name != word })
	if len(matches) == 0 {
		matches = slices.DeleteFunc(slices.Clone(jvms), func(jvm JVM) bool { return !jvm.answersTo(word) })
	}
	switch len(matches) {
	case 0:
		return 0, fmt.Errorf("no JVM has the main class or jar %q: `jtop list` shows the running ones", word)
	case 1:
		return matches[0].PID, nil
	}
	var choices []string
	for _, jvm := range matches {
		choices = append(choices, fmt.Sprintf("%d (%s of %s)", jvm.PID, jvm.Name, jvm.User))
	}
	return 0, fmt.Errorf("%d JVMs match %q: give -p one of %s", len(matches), word, strings.Join(choices, ", "))
}

func (j *JVM) answersTo(word string) bool {
	short := j.Name[strings.LastIndexByte(j.Name, '.')+1:]
	if slices.Contains([]string{"jar", "war", "java"}, short) {
		short = strings.TrimSuffix(j.Name, "."+short)
	}
	return strings.EqualFold(path.Base(word), j.Name) || strings.EqualFold(word, short)
}
