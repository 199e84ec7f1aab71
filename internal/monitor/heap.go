package monitor

import (
	"time"

	"jtop/internal/command"
)

type heapWatch struct{ monitor *Monitor }

func newHeapWatch(m *Monitor) *heapWatch { return &heapWatch{monitor: m} }

func (w *heapWatch) tick(time.Time) {}

func (w *heapWatch) commands() command.Set { return nil }

func (w *heapWatch) close() {}
