package proc

import (
	"fmt"
	"io"
	"strings"
)

// Child is a process that another has started.
type Child struct {
	PID  int    // as its parent sees it
	Name string // empty if it has ended
	// WritesToFullPipe means that it sleeps until somebody reads its output.
	WritesToFullPipe bool
}

// Child describes a process by the id that it has in this one's PID namespace.
func (p *Process) Child(pid int) Child {
	read := func(entry string) string {
		file, err := p.OpenInRoot(fmt.Sprintf("/proc/%d/%s", pid, entry))
		if err != nil {
			return ""
		}
		defer file.Close()
		content, _ := io.ReadAll(io.LimitReader(file, 64)) // a process that has ended has nothing to tell
		return strings.TrimSpace(string(content))
	}
	return Child{PID: pid, Name: read("comm"), WritesToFullPipe: strings.HasSuffix(read("wchan"), "pipe_write")}
}

func (c Child) String() string {
	if c.Name == "" {
		return fmt.Sprint("process ", c.PID)
	}
	return fmt.Sprintf("process %d (%s)", c.PID, c.Name)
}
