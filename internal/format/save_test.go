package format

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"jtop/internal/format/files"
	"jtop/internal/profile"
	"jtop/internal/profile/export"
)

func filesIn(t *testing.T, folder string) (names []string) {
	t.Helper()
	entries, err := os.ReadDir(folder)
	must(t, err)
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

func TestSaveNewNeverReplaces(t *testing.T) {
	folder := t.TempDir()
	for range 5 {
		path, err := Snapshot.SaveNew(folder, shop(), export.Options{})
		must(t, err)
		if _, err := Open(path); err != nil || !strings.HasPrefix(filepath.Base(path), "jtop-4242-") {
			t.Errorf("%s: %v", path, err)
		}
	}
	if names := filesIn(t, folder); len(names) != 5 {
		t.Errorf("five saves left %v", names)
	}
}

func TestSaveReplacesALinkAndNotItsTarget(t *testing.T) {
	t.Chdir(t.TempDir())
	must(t, os.WriteFile("precious", []byte("keep"), 0o600))
	must(t, os.Symlink("precious", "out.jtop"))
	must(t, Save("out.jtop", shop(), export.Options{}))
	if data, _ := os.ReadFile("precious"); string(data) != "keep" {
		t.Errorf("the link's target now holds %q", data)
	}
}

func TestFilesBelongToWhoRanSudo(t *testing.T) {
	t.Setenv("SUDO_UID", "1234")
	t.Setenv("SUDO_GID", "5678")
	path := filepath.Join(t.TempDir(), "private.jtop")
	must(t, os.WriteFile(path, nil, 0o600))
	must(t, Save(path, shop(), export.Options{}))
	var stat syscall.Stat_t
	must(t, syscall.Stat(path, &stat))
	if stat.Uid != 1234 || stat.Gid != 5678 || stat.Mode&0o777 != 0o600 {
		t.Errorf("owner %d:%d, mode %o", stat.Uid, stat.Gid, stat.Mode)
	}
}

func TestUnwritableOutputsAreFoundBeforehand(t *testing.T) {
	t.Chdir(t.TempDir())
	must(t, os.Mkdir("folder.jtop", 0o755))
	for path, want := range map[string]string{
		"missing/a.jtop": "create the folder missing", "folder.jtop": "a folder", strings.Repeat("a", 300): "too long",
	} {
		if err := files.CheckWritable(path); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", path, err, want)
		}
	}
	must(t, files.CheckWritable("fine.jtop"))
	if names := filesIn(t, "."); len(names) != 1 {
		t.Errorf("the checks left %v", names)
	}
}

func TestFullDiskLeavesNoHalfFile(t *testing.T) {
	disk := t.TempDir()
	must(t, syscall.Mount("tmpfs", disk, "tmpfs", 0, "size=8k"))
	t.Cleanup(func() { must(t, syscall.Unmount(disk, 0)) })
	r, path := shop(), filepath.Join(disk, "old.html")
	must(t, os.WriteFile(path, []byte("old"), 0o644))
	wantFull := func(err error) {
		t.Helper()
		if err == nil || !strings.Contains(err.Error(), "free some space") {
			t.Errorf("got %v", err)
		}
	}
	wantFull(Save(path, r, export.Options{Query: r.Whole(profile.CPU)})) // its first 4 KiB fit
	must(t, os.WriteFile(filepath.Join(disk, "filler"), make([]byte, 4096), 0o644))
	wantFull(files.CheckWritable(path))
	_, err := Snapshot.SaveNew(disk, r, export.Options{})
	wantFull(err)
	if data, _ := os.ReadFile(path); string(data) != "old" || len(filesIn(t, disk)) != 2 {
		t.Errorf("the old file holds %q, beside %v", data, filesIn(t, disk))
	}
}
