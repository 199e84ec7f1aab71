package commands

import (
	"strings"
	"testing"
)

func FuzzDumpArguments(f *testing.F) {
	for _, seed := range []string{"--format", "cpu --format html -", "wall --threads a.txt"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, line string) {
		if dump, err := parseDumpArguments(strings.Split(line, " ")); err == nil && dump.format == nil {
			t.Errorf("dump %s has no format", line)
		}
	})
}
