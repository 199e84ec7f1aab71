package proc

import (
	"os"

	"golang.org/x/sys/unix"
)

// OpenInRoot opens a regular file by the path that the process itself would use, and never one outside its root.
func (p *Process) OpenInRoot(path string) (*os.File, error) {
	root, err := os.OpenFile(p.Path("root"), unix.O_PATH, 0)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	return OpenBelow(root, path)
}

// OpenBelow opens a regular file, and never one outside a folder.
func OpenBelow(folder *os.File, path string) (*os.File, error) {
	handle, err := FindInRoot(folder, path)
	if err != nil {
		return nil, err
	}
	defer handle.Close()
	return reopenRegular(handle)
}
