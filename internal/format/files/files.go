// Package files saves a file whole, or not at all. It writes a hidden draft beside the file, and then renames that.
package files

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"jtop/internal/sudo"
)

// IfExists says what to do when the name is taken.
type IfExists int

// The choices.
const (
	Replace IfExists = iota
	Fail
	Renumber // puts -2, -3 and so on before the extension
)

// Options say how to save.
type Options struct {
	IfExists IfExists
	Private  bool // only its owner may ever read it
}

// Save writes a file and returns its path. After a failure, an old file is intact and no part of the new one is left.
func Save(path string, options Options, write func(io.Writer) error) (string, error) {
	draft, err := writeDraft(path, options.Private, write)
	if err != nil {
		return "", explain(path, err)
	}
	defer os.Remove(draft)
	if options.IfExists != Replace {
		path, err = reserve(path, options.IfExists)
		if err != nil {
			return "", explain(path, err)
		}
	}
	if err := os.Rename(draft, path); err != nil {
		if options.IfExists != Replace {
			os.Remove(path)
		}
		return "", explain(path, err)
	}
	return path, nil
}

// CheckWritable finds out, before there is anything to lose, whether a file can be saved at path.
func CheckWritable(path string) error {
	draft, err := writeDraft(path, true, func(w io.Writer) error {
		_, err := w.Write(make([]byte, 4096)) // an empty file fits on a full disk
		return err
	})
	if err == nil {
		err = os.Remove(draft)
	}
	return explain(path, err)
}

// writeDraft writes a hidden file beside path, and returns its name.
func writeDraft(path string, private bool, write func(io.Writer) error) (string, error) {
	old, err := os.Lstat(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	if err == nil && old.Mode().Type()&^fs.ModeSymlink != 0 {
		return "", errors.New("it is a folder or a device: name a file")
	}
	folder, _ := filepath.Split(path)
	file, err := createNew(folder+".jtop-"+rand.Text(), private)
	if err != nil {
		return "", err
	}
	if !private && old != nil && old.Mode().IsRegular() {
		_ = file.Chmod(old.Mode().Perm()) // a private file stays private, where there are modes
	}
	sudo.Give(file)
	err = write(file)
	if err == nil {
		err = file.Sync()
	}
	err = errors.Join(err, file.Close())
	if err != nil {
		os.Remove(file.Name())
	}
	return file.Name(), err
}

func createNew(path string, private bool) (*os.File, error) {
	mode := fs.FileMode(0o666)
	if private {
		mode = 0o600
	}
	return os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
}

// reserve claims a free name with an empty file. Unlike a link or a rename that refuses to replace,
// this works on every file system.
func reserve(path string, ifExists IfExists) (string, error) {
	folder, name := filepath.Split(path)
	stem, extension, _ := strings.Cut(name, ".")
	for attempt := 2; ; attempt++ {
		file, err := createNew(path, true)
		if err == nil {
			return path, file.Close()
		}
		if !errors.Is(err, fs.ErrExist) || ifExists == Fail {
			return path, err
		}
		path = fmt.Sprintf("%s%s-%d.%s", folder, stem, attempt, extension)
	}
}

// explain names the file that the user asked for, not the draft, and adds the cure.
func explain(path string, err error) error {
	if err == nil {
		return nil
	}
	errno, ok := errors.AsType[syscall.Errno](err)
	if !ok {
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	cure := "choose another place"
	switch errno {
	case syscall.ENOENT:
		cure = "create the folder " + filepath.Dir(path) + " first"
	case syscall.ENOSPC, syscall.EDQUOT:
		cure = "free some space or choose another disk"
	case syscall.EACCES, syscall.EPERM, syscall.EROFS:
		cure = "choose a folder that you can write to"
	}
	return fmt.Errorf("cannot write %s: %w: %s", path, errno, cure)
}
