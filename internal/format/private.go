package format

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"jtop/internal/monitor/commands/command"
	"jtop/internal/sudo"
)

// OwnFiles writes with the rights of this process.
type OwnFiles struct{}

// Check finds out whether a file can be saved at path, and how much room it has.
func (OwnFiles) Check(path string, replace bool) (command.Room, error) {
	if err := CheckWritable(path); err != nil {
		return command.Room{}, err
	}
	if _, err := os.Lstat(path); err == nil && !replace {
		return command.Room{}, fmt.Errorf("%s exists: name another file, or add --replace", path)
	}
	var mount unix.Statfs_t
	var folder unix.Stat_t
	if err := errors.Join(unix.Statfs(filepath.Dir(path), &mount), unix.Stat(filepath.Dir(path), &folder)); err != nil {
		return command.Room{}, fmt.Errorf("cannot tell how much room there is for %s: %w", path, err)
	}
	return command.Room{Free: int64(mount.Bavail) * mount.Bsize, Device: folder.Dev}, nil
}

// Save writes a file that only its owner may ever read, atomically. It replaces one only if told to.
func (OwnFiles) Save(path string, replace bool, write func(io.Writer) error) error {
	folder, _ := filepath.Split(path)
	draft, err := os.OpenFile(folder+".jtop-"+rand.Text(), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return explainWrite(path, err)
	}
	defer os.Remove(draft.Name())
	sudo.Give(draft)
	if err = write(draft); err == nil {
		err = draft.Sync()
	}
	if err = errors.Join(err, draft.Close()); err == nil && !replace {
		var claim *os.File
		if claim, err = createNew(path); err == nil {
			err = claim.Close()
		}
	}
	if err == nil {
		err = publish(draft.Name(), path)
	}
	return explainWrite(path, err)
}
