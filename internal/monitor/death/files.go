package death

import (
	"io"
	"os"
	"path"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"jtop/internal/format/hserr"
	"jtop/internal/jvm/proc"
	"jtop/internal/monitor/collect"
	"jtop/internal/profile"
)

// maxReportBytes is far more than an hs_err file needs for the crashing thread.
const maxReportBytes = 64 << 20

// files holds the folders in which the JVM may leave an hs_err file, as a container's mounts go with its last process.
// The JVM's user controls what is in them.
type files struct {
	root, working *os.File
	places        []place // in the order in which the JVM tries them
	status        proc.Status
	since         time.Time
}

type place struct {
	folder *os.File
	path   string
}

func holdFiles(env collect.Env) *files {
	f := &files{since: time.Now().Add(-time.Second)} // a file's clock is coarse
	f.status, _ = env.Process.Status()
	f.root, _ = os.OpenFile(env.Process.Path("root"), unix.O_PATH, 0)
	f.working, _ = os.OpenFile(env.Process.Path("cwd"), unix.O_PATH, 0)
	expand := strings.NewReplacer("%%", "%", "%p", strconv.Itoa(f.status.InnerPID))
	for _, pattern := range []string{env.VM.TextFlag("ErrorFile"), "hs_err_pid%p.log", "/tmp/hs_err_pid%p.log"} {
		if pattern == "" {
			continue
		}
		file := expand.Replace(pattern)
		folder, err := proc.FindInRoot(f.startOf(file), path.Dir(file))
		if err == nil {
			f.places = append(f.places, place{folder, file})
		}
	}
	return f
}

// startOf returns the folder from which a path counts, and out of which it cannot lead.
func (f *files) startOf(file string) *os.File {
	if path.IsAbs(file) {
		return f.root
	}
	return f.working
}

func (f *files) close() {
	_, _ = f.root.Close(), f.working.Close() // they fail for nil, and the second time
	for _, place := range f.places {
		_ = place.folder.Close()
	}
}

// crash returns what the JVM's own hs_err file says, or nil.
func (f *files) crash() *profile.Crash {
	for _, place := range f.places {
		if crash := f.read(place); crash != nil {
			crash.File = place.path
			return crash
		}
	}
	return nil
}

func (f *files) read(place place) *profile.Crash {
	file, err := proc.OpenBelow(place.folder, path.Base(place.path))
	if err != nil {
		return nil
	}
	defer file.Close()
	// In a container each JVM has the same id, so the file may be an earlier one's.
	info, err := file.Stat()
	if err != nil || info.ModTime().Before(f.since) || int(info.Sys().(*syscall.Stat_t).Uid) != f.status.UID {
		return nil
	}
	crash, err := hserr.ReadCrash(io.LimitReader(file, maxReportBytes))
	if err != nil || crash.PID != f.status.InnerPID {
		return nil
	}
	return crash
}
