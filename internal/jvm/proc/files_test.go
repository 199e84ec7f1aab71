package proc

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
	"pgregory.net/rapid"
)

func check(t rapid.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// The oracle is the kernel's own resolver.
func TestFindInRootAgreesWithOpenat2(t *testing.T) {
	path := rapid.Map(rapid.SliceOfN(rapid.SampledFrom([]string{"", ".", "..", "a", "b", "x", "y", "etc"}), 1, 6),
		func(names []string) string { return strings.Join(names, "/") + "/." })
	folder := t.TempDir()
	check(t, os.MkdirAll(folder+"/a/b/a", 0o755))
	root, err := os.OpenFile(folder, unix.O_PATH, 0)
	check(t, err)
	defer root.Close()
	rapid.Check(t, func(t *rapid.T) {
		for _, link := range []string{"x", "y", "a/x", "a/b/y"} {
			_ = os.Remove(filepath.Join(folder, link))
			check(t, os.Symlink(path.Draw(t, link), filepath.Join(folder, link)))
		}
		for _, asked := range rapid.SliceOfN(path, 20, 20).Draw(t, "paths") {
			var want, got unix.Stat_t
			fd, wantErr := -1, error(unix.EAGAIN)
			for errors.Is(wantErr, unix.EAGAIN) { // it gives up when anything on the machine is renamed or mounted
				fd, wantErr = unix.Openat2(int(root.Fd()), asked, &unix.OpenHow{Flags: unix.O_PATH, Resolve: unix.RESOLVE_IN_ROOT})
			}
			if wantErr == nil {
				check(t, unix.Fstat(fd, &want))
				unix.Close(fd)
			}
			found, err := FindInRoot(root, asked)
			if err == nil {
				check(t, unix.Fstat(int(found.Fd()), &got))
				found.Close()
			}
			if got.Ino != want.Ino {
				t.Fatalf("%s gives inode %d (%v), want %d (%v)", asked, got.Ino, err, want.Ino, wantErr)
			}
		}
	})
}

func TestAMappedFileIsFoundByPathUnlessReplaced(t *testing.T) {
	self, path := openSelf(t), filepath.Join(t.TempDir(), "lib with space.so")
	check(t, os.WriteFile(path, []byte("first"), 0o600))
	loaded, err := os.Open(path)
	check(t, err)
	defer loaded.Close()
	page, err := unix.Mmap(int(loaded.Fd()), 0, 1, unix.PROT_READ, unix.MAP_PRIVATE)
	check(t, err)
	defer func() { check(t, unix.Munmap(page)) }()
	mappings, err := self.NamedMappings()
	check(t, err)
	var mapping Mapping
	for _, each := range mappings {
		if each.Start == addressOf(page) {
			mapping = each
		}
	}
	file, err := self.openByPath(mapping)
	check(t, err)
	file.Close()

	check(t, os.Remove(path))
	check(t, os.WriteFile(path, []byte("second"), 0o600))
	if _, err := self.openByPath(mapping); err == nil || !strings.Contains(err.Error(), "replaced") {
		t.Errorf("a replaced file gives %v", err)
	}
}

func TestYamaIsBlamedOnlyWhereItIsTheCause(t *testing.T) {
	for _, test := range []struct {
		own   bool
		scope int
		want  string
	}{
		{true, 0, "CAP_SYS_PTRACE"}, {false, 1, "CAP_SYS_PTRACE"}, {true, 1, "jtop record -- java"},
		{true, 2, "ptrace_scope=0"}, {false, 3, "reboot"},
	} {
		if cure := readCure(test.own, test.scope); !strings.Contains(cure, test.want) {
			t.Errorf("%+v: %s", test, cure)
		}
	}
}
