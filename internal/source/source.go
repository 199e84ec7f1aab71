// Package source finds the source file of a Java method in folders, source jars and the JDK's src.zip.
package source

import (
	"archive/zip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"regexp"
	"strings"
	"sync"

	"jtop/internal/profile"
)

const (
	maxFileBytes = 4 << 20
	maxEntries   = 1 << 20 // looked at in one root
)

// Finder looks up source files. It is safe for concurrent use.
//
// Names from the target are only ever looked up in a list of the roots' files, so they cannot lead elsewhere.
type Finder struct {
	roots   []root
	closers []io.Closer
}

type root struct {
	files  fs.FS
	byName func() map[string][]string // paths by their last element
}

// Open returns a Finder for folders and zip files. Earlier ones are searched first.
func Open(paths ...string) (*Finder, error) {
	finder := &Finder{}
	for _, name := range paths {
		if err := finder.open(name); err != nil {
			finder.Close()
			return nil, fmt.Errorf("%w: name a folder, a source jar or a src.zip", err)
		}
	}
	return finder, nil
}

func (f *Finder) open(name string) error {
	info, err := os.Stat(name)
	switch {
	case err != nil:
		return err
	case info.IsDir():
		f.Add(os.DirFS(name))
		return nil
	case !info.Mode().IsRegular():
		return fmt.Errorf("%s is a special file", name)
	}
	archive, err := zip.OpenReader(name)
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	f.closers = append(f.closers, archive)
	f.Add(archive)
	return nil
}

// Add adds a tree of files. Call it before the first Find.
func (f *Finder) Add(files fs.FS) {
	f.roots = append(f.roots, root{files, sync.OnceValue(func() map[string][]string { return list(files) })})
}

// Close closes the zip files.
func (f *Finder) Close() {
	for _, closer := range f.closers {
		closer.Close()
	}
}

// Empty reports whether there is nowhere to look. The receiver may be nil.
func (f *Finder) Empty() bool { return f == nil || len(f.roots) == 0 }

func list(files fs.FS) map[string][]string {
	byName, entries := map[string][]string{}, 0
	_ = fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error { // returns no error
		entries++
		switch {
		case entries > maxEntries:
			return fs.SkipAll
		case err != nil || entry.Name() == ".git" && entry.IsDir():
			return fs.SkipDir
		case entry.Type().IsRegular() && path.Ext(name) != ".class":
			byName[entry.Name()] = append(byName[entry.Name()], name)
		}
		return nil
	})
	return byName
}

// ErrNotFound means that no root has the file.
var ErrNotFound = errors.New("not found")

// Find returns the lines of the file that a method was compiled from.
func (f *Finder) Find(method profile.Method) ([]string, error) {
	words := strings.Split(method.Name, ".")
	javaPackage := strings.Join(words[:max(0, len(words)-2)], ".")
	for _, root := range f.roots {
		for _, name := range root.candidates(javaPackage, method.File) {
			content, err := read(root.files, name)
			if err != nil {
				return nil, err
			}
			if declaredPackage(content) == javaPackage {
				return strings.Split(content, "\n"), nil
			}
		}
	}
	return nil, ErrNotFound
}

// candidates returns the files of a name, first those in the package's folder. Kotlin and Scala need not use one.
func (r root) candidates(javaPackage, file string) []string {
	var inPlace, elsewhere []string
	for _, name := range r.byName()[file] {
		if strings.HasSuffix("/"+name, "/"+strings.ReplaceAll(javaPackage, ".", "/")+"/"+file) {
			inPlace = append(inPlace, name)
		} else {
			elsewhere = append(elsewhere, name)
		}
	}
	return append(inPlace, elsewhere...)
}

var (
	blockComment  = regexp.MustCompile(`(?ms)^\s*/\*.*?\*/`)
	packageClause = regexp.MustCompile(`(?m)^\s*package\s+([\pL\pN_$.]+)\s*(?:;|$|//)`)
)

// declaredPackage joins the package clauses, of which Scala allows several.
func declaredPackage(content string) string {
	var parts []string
	for _, clause := range packageClause.FindAllStringSubmatch(blockComment.ReplaceAllString(content, ""), -1) {
		parts = append(parts, clause[1])
	}
	return strings.Join(parts, ".")
}

func read(files fs.FS, name string) (string, error) {
	file, err := files.Open(name)
	if err != nil {
		return "", err
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(file, maxFileBytes+1))
	if len(content) > maxFileBytes {
		return "", fmt.Errorf("%s is larger than %d MiB", name, maxFileBytes>>20)
	}
	return strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(strings.TrimPrefix(string(content), "\ufeff")), err
}
