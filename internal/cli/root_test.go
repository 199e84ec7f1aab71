package cli

import (
	"regexp"
	"strings"
	"testing"
)

func TestShellsAreOfferedJVMsAndEvents(t *testing.T) {
	t.Parallel()
	_, pid := startBurst(t)
	for words, want := range map[string]string{"-p": pid + "\tBurst of ", "heap -p": pid + "\t", "record -e": "alloc\n"} {
		args := append(strings.Fields("__complete "+words), "")
		if offered := newJtopRun(t, args...).start().end(0).stdout.String(); !strings.Contains("\n"+offered, "\n"+want) {
			t.Errorf("after %q, %q is not among:\n%s", words, want, offered)
		}
	}
}

func TestVersionOfAPlainGoBuild(t *testing.T) {
	said := newJtopRun(t, "--version").start().end(0).stdout.String()
	if !regexp.MustCompile(`^jtop version (v\d|\(devel\))`).MatchString(said) {
		t.Errorf("jtop said %q", said)
	}
}

func TestAStrayWordGetsTheCure(t *testing.T) {
	for word, cure := range map[string]string{"4242": "-p 4242", "recrd": "mean record?", "xyzzy": "--help"} {
		if said := newJtopRun(t, word).start().end(1).said(); !strings.Contains(said, cure) || strings.Count(said, "\n") != 1 {
			t.Errorf("jtop %s: %s", word, said)
		}
	}
}
