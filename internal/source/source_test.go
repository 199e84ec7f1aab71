package source

import (
	"archive/zip"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"pgregory.net/rapid"

	"jtop/internal/profile"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func file(content string) *fstest.MapFile { return &fstest.MapFile{Data: []byte(content)} }

func TestFindsSourcesInFoldersAndZips(t *testing.T) {
	base := t.TempDir()
	folder, archive := filepath.Join(base, "project"), filepath.Join(base, "src.zip")
	must(t, os.CopyFS(folder, fstest.MapFS{
		"a/src/com/other/Cart.java": file("package com.other;\nwrong"),
		"b/src/com/acme/Cart.java":  file("\ufeff/*\npackage of lies;\n*/ package com.acme;\r\nfolder"),
		"kotlin/Till.kt":            file("package com.acme\nkotlin"),
		"Main.java":                 file("default"),
		"Big.java":                  file(strings.Repeat("x", maxFileBytes+1)),
	}))
	must(t, os.WriteFile(filepath.Join(base, "Outside.java"), nil, 0o644))
	must(t, os.Symlink("../Outside.java", filepath.Join(folder, "Link.java")))
	out, err := os.Create(archive)
	must(t, err)
	packer := zip.NewWriter(out)
	must(t, packer.AddFS(fstest.MapFS{"java.base/java/util/Map.java": file("package java.util;\nzip")}))
	must(t, errors.Join(packer.Close(), out.Close()))

	finder, err := Open(folder, archive)
	must(t, err)
	defer finder.Close()
	for _, c := range []struct{ method, file, want string }{
		{"com.acme.Cart$Line.total", "Cart.java", "folder"},
		{"com.acme.TillKt.ring", "Till.kt", "kotlin"},
		{"Main.main", "Main.java", "default"},
		{"java.util.Map.of", "Map.java", "zip"},
		{"com.third.Cart.total", "Cart.java", "not found"},
		{"Outside.run", "../Outside.java", "not found"},
		{"Link.run", "Link.java", "not found"},
		{"Big.run", "Big.java", "Big.java is larger than 4 MiB"},
	} {
		lines, err := finder.Find(profile.Method{Name: c.method, File: c.file})
		if err != nil {
			lines = []string{err.Error()}
		}
		if got := lines[len(lines)-1]; got != c.want {
			t.Errorf("%s: got %q, want %q", c.method, got, c.want)
		}
	}
	for _, bad := range []string{filepath.Join(base, "missing"), filepath.Join(folder, "Main.java")} {
		if _, err := Open(bad); err == nil || !strings.Contains(err.Error(), bad) {
			t.Errorf("Open(%s): %v", bad, err)
		}
	}
}

func TestThePackageIsFoundBelowAnyComment(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		comment := strings.ReplaceAll(rapid.String().Draw(t, "comment"), "*", "")
		name := rapid.StringMatching(`[a-zé]+(\.[a-z0-9]+)*`).Draw(t, "package")
		if got := declaredPackage("/*" + comment + "*/\npackage " + name + ";\n"); got != name {
			t.Fatalf("got %q", got)
		}
	})
}
