package verdict

import (
	"slices"
	"strings"
	"testing"
)

func TestADumpWarnsOnlyOfAHolderWithMostOfIt(t *testing.T) {
	suspects := slices.Repeat([]Suspect{{Title: "Cache.entries holds much", Bytes: 60, Path: []string{"a", "b", "c", "d", "e"}}}, 7)
	if found := OfDump(suspects[:1], 100, nil); found.Worst() == nil || !strings.Contains(found.Findings[0].Evidence[1], " … → b → c → d → e") {
		t.Errorf("60%% of a heap gave %+v", found)
	}
	found := OfDump(suspects, 1000, []string{"the dump is cut off"})
	if found.Worst() != nil || len(found.Findings) != 5 || !strings.Contains(found.Summary(), "No one holder") || len(found.Caveats) != 2 {
		t.Errorf("6%% of a heap gave %+v", found)
	}
}
