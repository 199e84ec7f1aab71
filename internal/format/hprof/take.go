package hprof

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"jtop/internal/format/files"
	"jtop/internal/jvm/proc"
	"jtop/internal/monitor/commands/command"
)

// Take runs the command heapdump with some options, and analyses what it writes. That file never has a name, so it
// does not outlast jtop.
func Take(ctx context.Context, heapdump *command.Command, options []string, progress func(string)) (*Dump, error) {
	file, err := scratchFile()
	if err != nil {
		return nil, err
	}
	defer file.Close()
	// The path only suggests a folder for the JVM's own copy.
	args := append(slices.Clip(options), filepath.Join(scratchFolder(), "heap.hprof"))
	if err := heapdump.Run(ctx, &command.Call{Args: args, Out: io.Discard, Progress: progress, Files: unnamed{file}}); err != nil {
		return nil, err
	}
	return read(ctx, file, progress)
}

// unnamed takes whatever is saved.
type unnamed struct{ file *os.File }

func (u unnamed) Check(string, bool) (files.Room, error) {
	var mount unix.Statfs_t
	var status unix.Stat_t
	if err := errors.Join(unix.Fstatfs(int(u.file.Fd()), &mount), unix.Fstat(int(u.file.Fd()), &status)); err != nil {
		return files.Room{}, scratchError(err)
	}
	// The JVM may share that limit.
	if mount.Type == unix.TMPFS_MAGIC && (&proc.Process{PID: os.Getpid()}).Cgroup().Memory().Limit > 0 {
		return files.Room{}, scratchError(errors.New("it is kept in memory, and would count against this cgroup's limit"))
	}
	// The other half is for the indexes.
	return files.Room{Free: int64(mount.Bavail) * mount.Bsize / 2, Device: status.Dev}, nil
}

func (u unnamed) Save(_ string, _ bool, write func(io.Writer) error) error { return write(u.file) }
