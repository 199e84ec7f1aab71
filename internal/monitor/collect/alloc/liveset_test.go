package alloc

import (
	"strings"
	"testing"

	"jtop/internal/profile"
	"jtop/jvmattach"
)

func TestLiveSetIsBoundedAndEmptiesAgain(t *testing.T) {
	live, shared := newLiveSet(), &jvmattach.Method{Name: "shared"}
	var added []uint64
	for serial := uint64(1); ; serial++ {
		own := &jvmattach.Method{Name: strings.Repeat("x", 2000)}
		site := allocSite{class: "[B", stack: []jvmattach.Frame{{Method: own}, {Method: shared}, {Method: shared, BCI: 1}, {}}}
		if !live.add(serial, site, profile.Thread{}, allocShare{}) {
			break
		}
		added = append(added, serial)
	}
	if len(added) == 0 || len(added) > maxLiveBytes/2000 {
		t.Errorf("took %d sites", len(added))
	}
	live.bury(added)
	if live.bytes != 0 || len(live.methods)+len(live.sites)+len(live.objects) > 0 {
		t.Errorf("%d bytes and %d methods are left", live.bytes, len(live.methods))
	}
}
