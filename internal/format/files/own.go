package files

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// Room is the space where a file is to go.
type Room struct {
	Free   int64
	Device uint64
}

// Own writes private files with the rights of this process.
type Own struct{}

// Check finds out whether a file can be saved at path, and how much room it has.
func (Own) Check(path string, replace bool) (Room, error) {
	if err := CheckWritable(path); err != nil {
		return Room{}, err
	}
	if _, err := os.Lstat(path); err == nil && !replace {
		return Room{}, fmt.Errorf("%s exists: name another file, or add --replace", path)
	}
	var mount unix.Statfs_t
	var folder unix.Stat_t
	if err := errors.Join(unix.Statfs(filepath.Dir(path), &mount), unix.Stat(filepath.Dir(path), &folder)); err != nil {
		return Room{}, fmt.Errorf("cannot tell how much room there is for %s: %w", path, err)
	}
	return Room{Free: int64(mount.Bavail) * mount.Bsize, Device: folder.Dev}, nil
}

// Save replaces a file only if told to.
func (Own) Save(path string, replace bool, write func(io.Writer) error) error {
	options := Options{IfExists: Fail, Private: true}
	if replace {
		options.IfExists = Replace
	}
	_, err := Save(path, options, write)
	return err
}
