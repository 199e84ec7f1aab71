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
	handle, err := FindInRoot(root, path)
	if err != nil {
		return nil, err
	}
	defer handle.Close()
	return reopenRegular(handle)
}
