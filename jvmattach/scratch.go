package jvmattach

import (
	"crypto/rand"
	"fmt"
	"os"
	"path"

	"golang.org/x/sys/unix"
)

// maxScratchFiles is more than the parts of a parallel heap dump.
const maxScratchFiles = 4096

// Scratch is a new, private folder in the JVM's view of the files, in which the JVM can write something for jtop
// to fetch. All that is done in it is done as the JVM's user, and follows no link.
type Scratch struct {
	Path     string // as the JVM sees it
	Free     int64
	Device   uint64
	InMemory bool // what is written there takes RAM

	owner          *owner
	parent, folder *os.File
}

// NewScratch makes a folder within the given one. Remove it afterwards.
func (t *Target) NewScratch(within string) (*Scratch, error) {
	owner, err := t.owner()
	if err != nil {
		return nil, err
	}
	parent, err := owner.openFolder(within)
	if err != nil {
		return nil, err
	}
	name := "jtop-" + rand.Text()[:8]
	s := &Scratch{Path: path.Join(within, name), owner: owner, parent: parent}
	var mount unix.Statfs_t
	var stat unix.Stat_t
	err = owner.do(func() (err error) {
		if err = unix.Mkdirat(int(parent.Fd()), name, 0o700); err != nil {
			return err
		}
		s.folder, err = openAt(parent, name, unix.O_RDONLY|unix.O_DIRECTORY, 0)
		if err != nil {
			return err
		}
		if err = unix.Fstat(int(s.folder.Fd()), &stat); err != nil {
			return err
		}
		return unix.Fstatfs(int(s.folder.Fd()), &mount)
	})
	if err != nil {
		s.Remove()
		return nil, err
	}
	s.Free, s.Device = int64(mount.Bavail)*mount.Bsize, stat.Dev
	s.InMemory = mount.Type == unix.TMPFS_MAGIC || mount.Type == unix.RAMFS_MAGIC
	return s, nil
}

// Open opens a file that the JVM has written.
func (s *Scratch) Open(name string) (file *os.File, size int64, err error) {
	err = s.owner.do(func() error {
		file, err = openAt(s.folder, name, unix.O_RDONLY|unix.O_NONBLOCK|unix.O_NOCTTY, 0)
		return err
	})
	if err != nil {
		return nil, 0, err
	}
	var stat unix.Stat_t
	if unix.Fstat(int(file.Fd()), &stat) != nil || stat.Mode&unix.S_IFMT != unix.S_IFREG {
		file.Close()
		return nil, 0, fmt.Errorf("the JVM's %s/%s is not a regular file", s.Path, name)
	}
	return file, stat.Size, nil
}

// Size returns the bytes that the folder holds.
func (s *Scratch) Size() (bytes int64) {
	for _, name := range s.names() {
		var stat unix.Stat_t
		if unix.Fstatat(int(s.folder.Fd()), name, &stat, unix.AT_SYMLINK_NOFOLLOW) == nil {
			bytes += stat.Size
		}
	}
	return bytes
}

func (s *Scratch) names() []string {
	_, _ = s.folder.Seek(0, 0) // a folder that cannot be read lists nothing
	names, _ := s.folder.Readdirnames(maxScratchFiles)
	return names
}

// Remove deletes the folder and its files.
func (s *Scratch) Remove() {
	if s.folder != nil {
		for _, name := range s.names() {
			s.owner.remove(s.folder, name)
		}
		s.folder.Close()
	}
	_ = s.owner.do(func() error { return unix.Unlinkat(int(s.parent.Fd()), path.Base(s.Path), unix.AT_REMOVEDIR) })
	s.parent.Close()
}

// Keep leaves the folder and its files where they are, in place of Remove.
func (s *Scratch) Keep() {
	s.folder.Close()
	s.parent.Close()
}
