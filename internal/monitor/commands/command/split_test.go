package command

import (
	"errors"
	"slices"
	"strings"
	"testing"
)

func TestSplit(t *testing.T) {
	for line, want := range map[string][]string{
		" \t\r\n":                       nil,
		"  # don't run":                 nil,
		"\ufeffstart  cpu\t1ms\r\n":     {"start", "cpu", "1ms"},
		`filter in "Signal Dispatcher"`: {"filter", "in", "Signal Dispatcher"},
		`a"b c"'d "e'f ""`:              {`ab cd "ef`, ""},
		`"\" \\ \n" a\b '\'`:            {`" \ \n`, `a\b`, `\`},
		"filter in GC Thread#0":         {"filter", "in", "GC", "Thread#0"},
	} {
		if got, err := Split(line); err != nil || !slices.Equal(got, want) {
			t.Errorf("%q: got %q, %v; want %q", line, got, err, want)
		}
	}
	for _, line := range []string{`dump "a`, `dump 'a`, `dump "a\"`} {
		if got, err := Split(line); err == nil {
			t.Errorf("%q: got %q", line, got)
		}
	}
	if _, err := Split(strings.Repeat("a", MaxLineBytes+1)); !errors.Is(err, ErrTooLong) {
		t.Errorf("a long line: got %v", err)
	}
}

// FuzzSplit quotes words as the Java library does.
func FuzzSplit(f *testing.F) {
	f.Add(`a "b`, `c\`)
	f.Add("", "# \xff'\n")
	escape := strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace
	f.Fuzz(func(t *testing.T, first, second string) {
		_, _ = Split(first + second)
		line := `"` + escape(first) + `" "` + escape(second) + `"`
		if got, err := Split(line); len(line) <= MaxLineBytes && !slices.Equal(got, []string{first, second}) {
			t.Errorf("%q: got %q, %v", line, got, err)
		}
	})
}
