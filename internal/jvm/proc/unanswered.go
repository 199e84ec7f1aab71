package proc

import (
	"os"
	"strconv"
	"time"
)

// Unanswered counts by peer the connections on which the process has asked something, and has heard nothing for at
// least so long. It looks at the first few thousand descriptors only.
func (e *Endpoints) Unanswered(quiet time.Duration) map[string]int {
	const mostDescriptors = 4096
	peers := map[string]int{}
	folder, err := os.Open(e.process.Path("fd"))
	if err != nil {
		return peers
	}
	defer folder.Close()
	names, _ := folder.Readdirnames(mostDescriptors) // a process that has ended has none
	for _, name := range names {
		fd, _ := strconv.Atoi(name)
		if end := e.Of(fd); end.TCP && !end.Unasked() && !end.Ended && end.Quiet >= quiet {
			peers[end.Name]++
		}
	}
	return peers
}
