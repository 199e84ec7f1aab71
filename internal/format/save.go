package format

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"jtop/internal/profile"
	"jtop/internal/sudo"
)

// Save writes a recording in the format that the path's extension picks. It replaces the file
// atomically: after a failure, the old file is intact and no part of the new one is left.
func Save(path string, recording *profile.Recording, options Options) error {
	format, err := FormatOf(path)
	if err != nil {
		return err
	}
	return format.Save(path, recording, options)
}

// Save is like the function Save, whatever the path's extension.
func (f *Format) Save(path string, recording *profile.Recording, options Options) error {
	draft, err := writeDraft(path, func(w io.Writer) error { return f.Write(w, recording, options) })
	if err == nil {
		err = publish(draft, path)
	}
	return explainWrite(path, err)
}

// SaveNew writes jtop-PID-TIME.EXTENSION in a folder and returns its path. It never replaces a file.
func (f *Format) SaveNew(folder string, recording *profile.Recording, options Options) (string, error) {
	stem := filepath.Join(folder, fmt.Sprintf("jtop-%d-%s", recording.Target.PID, time.Now().Format("20060102-150405")))
	draft, err := writeDraft(stem, func(w io.Writer) error { return f.Write(w, recording, options) })
	if err != nil {
		return "", explainWrite(stem+f.Extensions[0], err)
	}
	path, err := reserve(stem, f.Extensions[0])
	if err != nil {
		os.Remove(draft)
	} else if err = publish(draft, path); err != nil {
		os.Remove(path)
	}
	return path, explainWrite(path, err)
}

// Rescue saves a snapshot that would otherwise be lost. Only its owner may read it, since nobody chose the folder.
func Rescue(folder string, recording *profile.Recording) (string, error) {
	file, err := os.CreateTemp(folder, fmt.Sprintf("jtop-%d-*.jtop", recording.Target.PID))
	if err != nil {
		return "", err
	}
	sudo.Give(file)
	if err = errors.Join(Snapshot.Write(file, recording, Options{}), file.Close()); err != nil {
		os.Remove(file.Name())
	}
	return filepath.Clean(file.Name()), err
}

// CheckWritable finds out, before there is anything to lose, whether a file can be saved at path.
func CheckWritable(path string) error {
	draft, err := writeDraft(path, func(w io.Writer) error {
		_, err := w.Write(make([]byte, 4096)) // an empty file fits on a full disk
		return err
	})
	if err == nil {
		err = os.Remove(draft)
	}
	return explainWrite(path, err)
}

// writeDraft writes a hidden file beside path, and returns its name.
func writeDraft(path string, write func(io.Writer) error) (string, error) {
	old, err := os.Lstat(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	if err == nil && old.Mode().Type()&^fs.ModeSymlink != 0 {
		return "", errors.New("it is a folder or a device: name a file")
	}
	folder, _ := filepath.Split(path)
	file, err := createNew(folder + ".jtop-" + rand.Text())
	if err != nil {
		return "", err
	}
	if old != nil && old.Mode().IsRegular() {
		_ = file.Chmod(old.Mode().Perm()) // a private file stays private, where there are modes
	}
	sudo.Give(file)
	if err = write(file); err == nil {
		err = file.Sync()
	}
	if err = errors.Join(err, file.Close()); err != nil {
		os.Remove(file.Name())
	}
	return file.Name(), err
}

func createNew(path string) (*os.File, error) {
	return os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
}

// reserve claims a free name with an empty file. Unlike a link or a rename that refuses to replace,
// this works on every file system.
func reserve(stem, extension string) (string, error) {
	path := stem + extension
	for attempt := 2; ; attempt++ {
		file, err := createNew(path)
		if err == nil {
			return path, file.Close()
		}
		if !errors.Is(err, fs.ErrExist) {
			return path, err
		}
		path = fmt.Sprintf("%s-%d%s", stem, attempt, extension)
	}
}

func publish(draft, path string) error {
	err := os.Rename(draft, path)
	if err != nil {
		os.Remove(draft)
	}
	return err
}

// explainWrite names the file that the user asked for, not the draft, and adds the cure.
func explainWrite(path string, err error) error {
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
