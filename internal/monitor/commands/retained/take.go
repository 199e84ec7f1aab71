// Package retained has a JVM dump its heap for one analysis.
package retained

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"jtop/internal/format/files"
	"jtop/internal/format/hprof"
	"jtop/internal/jvm/proc"
	"jtop/internal/monitor/commands/command"
	"jtop/internal/monitor/scheduler"
)

// Take runs the command heapdump with some options, and analyses what it writes. That file never has a name, so it
// does not outlast jtop.
func Take(ctx context.Context, heapdump *command.Command, options []string, progress func(string)) (*hprof.Dump, error) {
	defer scheduler.Processors.HoldAll()()
	// The path only suggests a folder for the JVM's own copy.
	args := append(slices.Clip(options), filepath.Join(hprof.ScratchFolder(), "heap.hprof"))
	return hprof.OpenUnnamed(ctx, progress, func(file *os.File) error {
		return heapdump.Run(ctx, &command.Call{Args: args, Out: io.Discard, Progress: progress, Files: unnamed{file}})
	})
}

// unnamed takes whatever is saved.
type unnamed struct{ file *os.File }

func (u unnamed) Check(string, bool) (files.Room, error) {
	var mount unix.Statfs_t
	var status unix.Stat_t
	if err := errors.Join(unix.Fstatfs(int(u.file.Fd()), &mount), unix.Fstat(int(u.file.Fd()), &status)); err != nil {
		return files.Room{}, hprof.ScratchError(err)
	}
	// The JVM may share that limit.
	if mount.Type == unix.TMPFS_MAGIC && (&proc.Process{PID: os.Getpid()}).Cgroup().Memory().Limit > 0 {
		return files.Room{}, hprof.ScratchError(errors.New("it is kept in memory, and would count against this cgroup's limit"))
	}
	// The other half is for the indexes.
	return files.Room{Free: int64(mount.Bavail) * mount.Bsize / 2, Device: status.Dev}, nil
}

func (u unnamed) Save(_ string, _ bool, write func(io.Writer) error) error { return write(u.file) }
