package monitor

import "fmt"

// DefaultDepth is the number of frames kept of a stack.
const DefaultDepth = 2000

type stacks struct{}

func newStacks(*Monitor) *stacks { return &stacks{} }

func (s *stacks) close() {}

const maxDepth = 16_000

// CheckDepth refuses a limit on frames that jtop cannot honour.
func CheckDepth(depth int) error {
	if depth < 1 || depth > maxDepth {
		return fmt.Errorf("%d frames is out of range: use 1 to %d", depth, maxDepth)
	}
	return nil
}
