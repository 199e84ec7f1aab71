package heap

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

	"jtop/internal/format/files"
	"jtop/internal/monitor/agentlink"
	"jtop/internal/monitor/commands/command"
	"jtop/internal/profile"
	"jtop/internal/text"
	"jtop/jvmattach"
)

// heapDump is one dump on its way. The JVM writes it in a folder that it can reach, and jtop copies it from there,
// so the JVM needs no access to the user's path and has no say in it.
type heapDump struct {
	*Collector
	call     *command.Call
	path     string
	replace  bool
	gzipped  bool
	jvmGzips bool
	used     int64
	room     files.Room // at path
}

func (c *Collector) newDump(args []string) *heapDump {
	name := fmt.Sprintf("jtop-%d-%s.hprof.gz", c.env.Process.PID, time.Now().Format("20060102-150405"))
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
	return &heapDump{Collector: c, path: name, replace: slices.Contains(args, "--replace"), gzipped: strings.HasSuffix(name, ".gz")}
}

// estimate errs upwards. HPROF takes 33 bytes for an object of 16 with one reference, and 25 for an empty one, which has
// 8 with compact headers. Some heaps do not compress.
func (d *heapDump) estimate(gzipped bool) int64 {
	const classesAndNames = 16 << 20
	if gzipped {
		return d.used*17/16 + classesAndNames/2
	}
	if compact, _ := d.env.VM.BoolFlag("UseCompactObjectHeaders"); compact {
		return d.used*25/8 + classesAndNames
	}
	return d.used*33/16 + classesAndNames
}

func (d *heapDump) checkRoom(size int64) error {
	if size > d.room.Free {
		return fmt.Errorf("the dump may take %s, and %s has %s free: free some space or choose another disk",
			text.Bytes(size), filepath.Dir(d.path), text.Bytes(d.room.Free))
	}
	return nil
}

// DumpCost says what Dump does to the JVM.
func (c *Collector) DumpCost(args []string) string {
	if d := c.newDump(args); !d.replace {
		if _, err := os.Lstat(d.path); err == nil {
			return "" // it is going to be refused
		}
	}
	first := "runs a full collection, and "
	if all, _ := c.withGarbage(args); all {
		first = ""
	}
	return c.whySkipped(args) + fmt.Sprintf("The JVM %spauses while it writes its heap, for several seconds per GiB (%s is in use). "+
		"The file holds all the program's data, secrets too.", first, c.heapInUse())
}

// Dump is the command heapdump.
func (c *Collector) Dump(ctx context.Context, call *command.Call) (err error) {
	d := c.newDump(call.Args)
	d.call, d.used = call, c.usage().Used
	d.room, err = call.Files.Check(d.path, d.replace)
	if err != nil {
		return err
	}
	if err := cmp.Or(d.checkRoom(d.estimate(d.gzipped)), c.checkMemory("a dump", roomToAnswer)); err != nil {
		return err
	}
	// This also makes sure that attach is allowed and works, before anything is written.
	help, err := c.link.Ask(ctx, call.Progress, "help GC.heap_dump", "waiting for the JVM")
	if err != nil {
		return err
	}
	d.jvmGzips = d.gzipped && strings.Contains(help, "-gz ")
	scratch, err := d.findScratch()
	if err != nil {
		return err
	}
	release := scratch.Remove
	defer func() { release() }()
	if err := d.stage(ctx, scratch); err != nil {
		return err
	}
	size, err := d.fetch(ctx, scratch)
	if err != nil && ctx.Err() == nil && scratch.Size() > 0 {
		// The JVM has paid for this dump with a pause, and may not be in the same state again.
		release = scratch.Keep
		return fmt.Errorf("%w; the dump is safe in %s: move it, and remove its folder", err, d.stagedPath(scratch))
	}
	if err != nil {
		return err
	}
	c.amend(func() { c.heap.Dump = &profile.HeapDump{Time: time.Now(), Path: d.path, Bytes: size} })
	_, err = fmt.Fprintf(call.Out, "Wrote %s (%s).\n", text.Clean(d.path), text.Bytes(size))
	return err
}

// findScratch prefers a disk, because a dump in a tmpfs counts against the JVM's memory limit.
func (d *heapDump) findScratch() (*jvmattach.Scratch, error) {
	workingFolder, _ := os.Readlink(d.env.Process.Path("cwd"))
	folders := []string{filepath.Dir(d.path), "/var/tmp", "/tmp", workingFolder}
	if configured := d.env.VM.TextFlag("HeapDumpPath"); filepath.IsAbs(configured) {
		folders = slices.Insert(folders, 1, configured, filepath.Dir(configured))
	}
	for _, inMemory := range []bool{false, true} {
		for _, folder := range folders {
			// jcmd cannot quote everything, and newer JDKs expand %p.
			if !filepath.IsAbs(folder) || strings.ContainsAny(folder, "\"\\%=\n") {
				continue
			}
			scratch, err := d.link.Target.NewScratch(folder)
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
	if scratch.Device == d.room.Device {
		need += d.estimate(d.gzipped)
	}
	if memory := d.cgroup.Memory(); scratch.InMemory && memory.Limit > 0 {
		room = min(room, memory.Room()/2)
	}
	return need <= room
}

// stage has the JVM write the dump. It answers a failure with the status of success.
func (d *heapDump) stage(ctx context.Context, scratch *jvmattach.Scratch) error {
	_, options := d.withGarbage(d.call.Args)
	if d.jvmGzips {
		options += " -gz=1"
	}
	defer agentlink.EverySecond(func() { d.call.Progress("the JVM has written " + text.Bytes(scratch.Size())) })()
	answer, err := d.link.Jcmd(ctx, "GC.heap_dump"+options+` "`+scratch.Path+"/"+d.stagedName()+`"`)
	if err == nil && !strings.Contains(answer, "Heap dump file created") {
		return agentlink.Refusal("wrote no dump", answer)
	}
	return err
}

// fetch copies the dump to the user's path, and returns its size there.
func (d *heapDump) fetch(ctx context.Context, scratch *jvmattach.Scratch) (written int64, err error) {
	staged, size, err := scratch.Open(d.stagedName())
	if err != nil {
		return 0, fmt.Errorf("fetch the dump: %w", err)
	}
	defer staged.Close()
	if d.gzipped == d.jvmGzips && size > d.room.Free {
		return 0, d.checkRoom(size)
	}
	var copied atomic.Int64
	defer agentlink.EverySecond(func() { d.call.Progress("copied " + text.Bytes(copied.Load()) + " of " + text.Bytes(size)) })()
	err = d.call.Files.Save(d.path, d.replace, func(file io.Writer) error {
		if d.gzipped == d.jvmGzips {
			written = size
			return copyInSteps(ctx, file, staged, size, &copied)
		}
		zipper, _ := gzip.NewWriterLevel(countingWriter{file, &written}, gzip.BestSpeed) // fails only for a bad level
		return errors.Join(copyInSteps(ctx, zipper, staged, size, &copied), zipper.Close())
	})
	return written, err
}

func copyInSteps(ctx context.Context, to io.Writer, from io.Reader, size int64, copied *atomic.Int64) error {
	const step = 4 << 20
	for copied.Load() < size && ctx.Err() == nil {
		n, err := io.CopyN(to, from, min(step, size-copied.Load()))
		if err != nil {
			return err
		}
		copied.Add(n)
	}
	return ctx.Err()
}

type countingWriter struct {
	to      io.Writer
	written *int64
}

func (w countingWriter) Write(data []byte) (int, error) {
	n, err := w.to.Write(data)
	*w.written += int64(n)
	return n, err
}

func (d *heapDump) stagedName() string {
	if d.jvmGzips {
		return "heap.hprof.gz"
	}
	return "heap.hprof"
}

// stagedPath leads through the JVM's root if that is not jtop's.
func (d *heapDump) stagedPath(scratch *jvmattach.Scratch) string {
	path := filepath.Join(scratch.Path, d.stagedName())
	if _, err := os.Lstat(path); err != nil {
		return d.env.Process.Path("root") + path
	}
	return path
}
