package monitor

import (
	"cmp"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"jtop/internal/command"
	"jtop/internal/export"
	"jtop/internal/profile"
	"jtop/internal/text"
	"jtop/jvmattach"
)

// heapDump is one dump on its way. The JVM writes it in a folder that it can reach, and jtop copies it from there,
// so the JVM needs no access to the user's path and has no say in it.
type heapDump struct {
	*heapWatch
	call     *command.Call
	path     string
	replace  bool
	gzipped  bool
	jvmGzips bool
	used     int64

	free   int64 // at path
	device uint64
}

const stagedDump = "heap.hprof"

func (w *heapWatch) newDump(args []string) *heapDump {
	name := fmt.Sprintf("jtop-%d-%s.hprof.gz", w.monitor.process.PID, time.Now().Format("20060102-150405"))
	if i := slices.IndexFunc(args, func(arg string) bool { return !strings.HasPrefix(arg, "-") }); i >= 0 {
		if strings.HasSuffix(args[i], "/") {
			name = args[i] + name
		} else {
			name = args[i]
		}
	}
	if absolute, err := filepath.Abs(name); err == nil {
		name = absolute
	}
	return &heapDump{heapWatch: w, path: name, replace: slices.Contains(args, "--replace"), gzipped: strings.HasSuffix(name, ".gz")}
}

// checkPlace writes nothing, so it is quick.
func (d *heapDump) checkPlace() error {
	if _, err := os.Lstat(d.path); err == nil && !d.replace {
		return fmt.Errorf("%s exists: name another file, or add --replace", d.path)
	}
	var mount unix.Statfs_t
	var folder unix.Stat_t
	if err := errors.Join(unix.Statfs(filepath.Dir(d.path), &mount), unix.Stat(filepath.Dir(d.path), &folder)); err != nil {
		return fmt.Errorf("cannot tell how much room there is for %s: %w", d.path, err)
	}
	d.free, d.device, d.used = int64(mount.Bavail)*mount.Bsize, folder.Dev, d.usage().Used
	return d.checkRoom(d.estimate(d.gzipped))
}

// estimate errs upwards: HPROF writes each reference in 8 bytes, and some heaps hardly compress.
func (d *heapDump) estimate(gzipped bool) int64 {
	const classesAndNames = 16 << 20
	if gzipped {
		return d.used*3/4 + classesAndNames/2
	}
	return d.used*3/2 + classesAndNames
}

func (d *heapDump) checkRoom(size int64) error {
	if size > d.free {
		return fmt.Errorf("the dump may take %s, and %s has %s free: free some space or choose another disk",
			text.Bytes(size), filepath.Dir(d.path), text.Bytes(d.free))
	}
	return nil
}

func (w *heapWatch) dumpCost(args []string) string {
	if w.newDump(args).checkPlace() != nil {
		return ""
	}
	first := "runs a full collection, and "
	if all, _ := withGarbage(args); all {
		first = ""
	}
	return fmt.Sprintf("The JVM %spauses while it writes its heap, for several seconds per GiB (%s is in use). "+
		"The file holds all the program's data, secrets too.", first, w.heapInUse())
}

func (w *heapWatch) dump(ctx context.Context, call *command.Call) error {
	d := w.newDump(call.Args)
	d.call = call
	if err := cmp.Or(export.CheckWritable(d.path), d.checkPlace()); err != nil {
		return err
	}
	// This also makes sure that attach is allowed and works, before anything is written.
	help, err := w.ask(ctx, call, "help GC.heap_dump", "waiting for the JVM")
	if err != nil {
		return err
	}
	d.jvmGzips = d.gzipped && strings.Contains(help, "-gz ")
	scratch, err := d.findScratch()
	if err != nil {
		return err
	}
	defer scratch.Remove()
	if err := d.stage(ctx, scratch); err != nil {
		return err
	}
	size, err := d.fetch(ctx, scratch)
	if err != nil {
		return err
	}
	w.amend(func() { w.heap.Dump = &profile.HeapDump{Time: time.Now(), Path: d.path, Bytes: size} })
	_, err = fmt.Fprintf(call.Out, "Wrote %s (%s).\n", text.Clean(d.path), text.Bytes(size))
	return err
}

// findScratch prefers a disk, because a dump in a tmpfs counts against the JVM's memory limit.
func (d *heapDump) findScratch() (*jvmattach.Scratch, error) {
	m := d.monitor
	workingFolder, _ := os.Readlink(m.process.Path("cwd"))
	folders := []string{filepath.Dir(d.path), "/var/tmp", "/tmp", workingFolder}
	if configured := m.vm.TextFlag("HeapDumpPath"); filepath.IsAbs(configured) {
		folders = slices.Insert(folders, 1, configured, filepath.Dir(configured))
	}
	for _, inMemory := range []bool{false, true} {
		for _, folder := range folders {
			// jcmd cannot quote everything, and newer JDKs expand %p.
			if !filepath.IsAbs(folder) || strings.ContainsAny(folder, "\"\\%=\n") {
				continue
			}
			scratch, err := m.attachment.target.NewScratch(folder)
			if err != nil {
				continue
			}
			if scratch.InMemory == inMemory && d.fits(scratch) {
				return scratch, nil
			}
			scratch.Remove()
		}
	}
	return nil, fmt.Errorf("the JVM has no folder with room for its copy of the dump, of up to %s: "+
		"make room in its /var/tmp or /tmp, or name a file on a volume that it can write to", text.Bytes(d.estimate(d.jvmGzips)))
}

func (d *heapDump) fits(scratch *jvmattach.Scratch) bool {
	need, room := d.estimate(d.jvmGzips), scratch.Free
	if scratch.Device == d.device {
		need += d.estimate(d.gzipped)
	}
	if memory := d.cgroup.Memory(); scratch.InMemory && memory.Limit > 0 {
		room = min(room, memory.Room()/2)
	}
	return need <= room
}

// stage has the JVM write the dump. It answers a failure with the status of success.
func (d *heapDump) stage(ctx context.Context, scratch *jvmattach.Scratch) error {
	_, options := withGarbage(d.call.Args)
	if d.jvmGzips {
		options += " -gz=1"
	}
	defer everySecond(func() { d.call.Progress("the JVM has written " + text.Bytes(scratch.Size())) })()
	answer, err := d.monitor.attachment.jcmd(ctx, "GC.heap_dump"+options+` "`+scratch.Path+"/"+stagedDump+`"`)
	if err == nil && !strings.Contains(answer, "Heap dump file created") {
		return refusal("wrote no dump", answer)
	}
	return err
}

// fetch copies the dump to the user's path, and returns its size there.
func (d *heapDump) fetch(ctx context.Context, scratch *jvmattach.Scratch) (written int64, err error) {
	staged, size, err := scratch.Open(stagedDump)
	if err != nil {
		return 0, fmt.Errorf("fetch the dump: %w", err)
	}
	defer staged.Close()
	if d.gzipped == d.jvmGzips && size > d.free {
		return 0, d.checkRoom(size)
	}
	var copied atomic.Int64
	defer everySecond(func() { d.call.Progress("copied " + text.Bytes(copied.Load()) + " of " + text.Bytes(size)) })()
	err = export.SavePrivate(d.path, d.replace, func(file *os.File) (err error) {
		if d.gzipped == d.jvmGzips {
			written = size
			return copyInSteps(ctx, file, staged, size, &copied)
		}
		zipper, _ := gzip.NewWriterLevel(file, gzip.BestSpeed) // fails only for a bad level
		if err := errors.Join(copyInSteps(ctx, zipper, staged, size, &copied), zipper.Close()); err != nil {
			return err
		}
		written, err = file.Seek(0, io.SeekCurrent)
		return err
	})
	return written, err
}

func copyInSteps(ctx context.Context, to io.Writer, from io.Reader, size int64, copied *atomic.Int64) error {
	const step = 16 << 20
	for copied.Load() < size && ctx.Err() == nil {
		n, err := io.CopyN(to, from, min(step, size-copied.Load()))
		if err != nil {
			return err
		}
		copied.Add(n)
	}
	return ctx.Err()
}
