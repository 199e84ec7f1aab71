package proc

import (
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// OpenRegular looks before it opens, because opening a device or a FIFO has effects of its own.
func OpenRegular(path string) (*os.File, error) {
	handle, err := os.OpenFile(path, unix.O_PATH, 0)
	if err != nil {
		return nil, err
	}
	defer handle.Close()
	return reopenRegular(handle)
}

func reopenRegular(handle *os.File) (*os.File, error) {
	info, err := handle.Stat()
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a regular file", handle.Name())
	}
	return os.Open("/proc/self/fd/" + strconv.Itoa(int(handle.Fd())))
}

// FindInRoot resolves a path as a process with that root would, and returns an O_PATH handle. No link leads out of
// the root, and nor does a folder that is moved meanwhile: each name is opened by itself, and ".." never is.
// It stands in for openat2, which came with Linux 5.6.
func FindInRoot(root *os.File, path string) (*os.File, error) {
	const maxLinks, maxDepth = 40, 256
	trail := []int{int(root.Fd())}
	backTo := func(length int) {
		for ; len(trail) > max(length, 1); trail = trail[:len(trail)-1] {
			unix.Close(trail[len(trail)-1])
		}
	}
	defer backTo(1)
	fail := func(err error) error { return &fs.PathError{Op: "open", Path: path, Err: err} }
	var target [unix.PathMax]byte
	for rest, links := path, 0; rest != ""; {
		var name string
		name, rest, _ = strings.Cut(rest, "/")
		if name == ".." {
			backTo(len(trail) - 1)
		}
		if name == "" || name == "." || name == ".." {
			continue
		}
		fd, err := unix.Openat(trail[len(trail)-1], name, unix.O_PATH|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
		if err != nil {
			return nil, fail(err)
		}
		trail = append(trail, fd)
		if len(trail) > maxDepth {
			return nil, fail(unix.ENAMETOOLONG)
		}
		length, err := unix.Readlinkat(fd, "", target[:])
		if err != nil {
			continue // no link
		}
		links++
		if links > maxLinks {
			return nil, fail(unix.ELOOP)
		}
		rest = string(target[:length]) + "/" + rest
		if rest[0] == '/' {
			backTo(1)
		}
		backTo(len(trail) - 1)
	}
	fd, err := unix.FcntlInt(uintptr(trail[len(trail)-1]), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return nil, fail(err)
	}
	return os.NewFile(uintptr(fd), path), nil
}
