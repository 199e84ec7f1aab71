package proc

import (
	"fmt"
	"testing"
	"time"

	"pgregory.net/rapid"
)

func TestTaskStatSurvivesAnyName(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		name := rapid.StringMatching(`[a-z() \nR0-9]{0,15}`).Draw(t, "name")
		task, ok := parseTaskStat(fmt.Appendf(nil, "7 (%s) D 1 7 7 0 -1 4194368 5 0 0 0 120 34 0 0 20 0 9 0\n", name))
		if !ok || task.Comm.String() != name || task.State != 'D' || task.User != 1200*time.Millisecond || task.System != 340*time.Millisecond {
			t.Fatalf("got %+v", task)
		}
	})
}

func TestParsesTheOtherTaskFiles(t *testing.T) {
	if rest, ok := parseSyscall([]byte("-1 0x7ffc10 0x7f5a20\n")); !ok || rest != (Rest{SP: 0x7ffc10, PC: 0x7f5a20}) {
		t.Errorf("got %+v", rest)
	}
	if _, ok := parseSyscall([]byte("running\n")); ok {
		t.Error("a running thread rests")
	}
	if tid := parseInnerTID([]byte("Name:\tNSpid:\t3\nNSpid:\t900\t40\t2\nNSpgid:\t1\n")); tid != 2 {
		t.Errorf("got the inner id %d", tid)
	}
}

func FuzzTaskFiles(f *testing.F) {
	for _, seed := range []string{"", ")(", "1 (a) R 1 2 3 4 5 6 7 8 9 10 11 12", "202 0x1 0x2 0x3", "\nNSpid:"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		if task, ok := parseTaskStat(text); ok && len(task.Comm.String()) > len(task.Comm) {
			t.Errorf("got %+v", task)
		}
		parseSchedstat(text)
		parseSyscall(text)
		parseInnerTID(text)
	})
}
