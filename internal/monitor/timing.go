package monitor

import (
	"time"

	"jtop/internal/command"
)

type timing struct{ monitor *Monitor }

func newTiming(m *Monitor) *timing { return &timing{monitor: m} }

func (t *timing) tick(time.Time) {}

func (t *timing) commands() command.Set { return nil }

func (t *timing) close() {}
