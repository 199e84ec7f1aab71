package jvmattach

import (
	"strings"
	"testing"
)

func FuzzMethodPattern(f *testing.F) {
	for _, seed := range []string{"a.B.c", "a/B#c(I)V", "B::*", "(", " ", "a.B.c(Ljava/lang/String;"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, pattern string) {
		if method := parsePattern(pattern); strings.ContainsAny(method.Name, "/#(") {
			t.Errorf("%q gives the name %q", pattern, method.Name)
		}
	})
}
