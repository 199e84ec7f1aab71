package testjvm

import (
	"fmt"
	"math"
	"strings"
	"testing"
)

func jdksOf(majors ...int) (jdks []JDK) {
	for _, major := range majors {
		jdks = append(jdks, JDK{Major: major})
	}
	return jdks
}

func TestTiers(t *testing.T) {
	found := jdksOf(8, 11, 17, 21, 22, 25, 26, 27)
	for _, test := range []struct{ full, brief, want string }{
		{"", "", "[jdk8 jdk11 jdk17 jdk21 jdk25 jdk27] [jdk22 jdk26] <nil>"},
		{"26 17", "", "[jdk17 jdk26] [] <nil>"},
		{"17", "22", "[jdk17] [jdk22] <nil>"},
		{"17 23", "", "JTOP_JDKS names JDK 23"},
		{"17", "23", "JTOP_BRIEF_JDKS names JDK 23"},
	} {
		tiers, err := chooseTiers(found, test.full, test.brief)
		if got := fmt.Sprint(tiers.full, tiers.brief, err); !strings.Contains(got, test.want) {
			t.Errorf("%q and %q give %s, want %s", test.full, test.brief, got, test.want)
		}
	}
}

// stopped notes how a test was ended.
type stopped struct {
	testing.TB
	how string
}

func (s *stopped) Skipf(format string, a ...any)  { s.how = "skipped: " + fmt.Sprintf(format, a...) }
func (s *stopped) Fatalf(format string, a ...any) { s.how = "failed: " + fmt.Sprintf(format, a...) }

func TestATestWithoutItsJDKSaysSo(t *testing.T) {
	for noSkips, want := range map[string]string{"": "skipped", "1": "failed"} {
		t.Setenv("JTOP_NO_SKIPS", noSkips)
		s := &stopped{TB: t}
		if got := need(s, jdksOf(8, 17, 21), 11, 17); len(got) != 1 || s.how != "" {
			t.Errorf("got %v, and was %q", got, s.how)
		}
		need(s, jdksOf(17), 21, math.MaxInt)
		if !strings.HasPrefix(s.how, want+": ran nothing: this test needs JDK 21 or later") {
			t.Errorf("with JTOP_NO_SKIPS=%s: %s", noSkips, s.how)
		}
	}
}
