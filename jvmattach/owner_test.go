package jvmattach

import (
	"os"
	"runtime"
	"slices"
	"testing"

	"golang.org/x/sys/unix"

	"jtop/internal/jvm/proc"
)

func TestOwnerHasNoneOfRootsGroups(t *testing.T) {
	const group = 54322
	path := t.TempDir()
	must(t, os.Chown(path, 0, group))
	must(t, os.Chmod(path, 0o770))
	folder, err := os.Open(path)
	must(t, err)
	defer folder.Close()

	runtime.LockOSThread() // for good, so that the group ends with the test
	must(t, unix.Setgroups([]int{group}))
	o := &owner{Status: proc.Status{UID: otherUser, GID: otherUser}}
	if file, err := o.create(folder, "planted", 0); err == nil {
		file.Close()
		t.Error("jtop wrote where the JVM's user cannot")
	}
	if groups, _ := unix.Getgroups(); !slices.Equal(groups, []int{group}) {
		t.Errorf("jtop is left with the groups %v", groups)
	}
}
