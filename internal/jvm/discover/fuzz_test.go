package discover

import (
	"strings"
	"testing"

	"jtop/internal/profile"
)

func FuzzCommandLine(f *testing.F) {
	for _, seed := range []string{"java -cp a Main x", "java -cp", "", "java -jar .jar", "java @file ."} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, line string) {
		main := strings.Join(mainArguments(strings.Split(line, " ")), " ")
		if !strings.HasSuffix(line, main) || strings.HasPrefix(main, "-") {
			t.Errorf("the main arguments of %q are %q", line, main)
		}
		if pid, err := choose([]profile.RunningJVM{{PID: 1, Name: main + "/other"}, {PID: 2, Name: main}}, main); pid != 2 {
			t.Errorf("the name %q finds %d: %v", main, pid, err)
		}
		if jvm := (profile.RunningJVM{Name: main}); answersTo(jvm, main+"x") {
			t.Errorf("%q answers to a longer name", main)
		}
	})
}
