package monitor

import (
	"time"

	"jtop/internal/command"
)

type attachment struct{ monitor *Monitor }

func newAttachment(m *Monitor) *attachment { return &attachment{monitor: m} }

func (a *attachment) tick(time.Time) {}

func (a *attachment) commands() command.Set { return nil }

func (a *attachment) close() {}

// begin attaches in the background, if the policy says so.
func (a *attachment) begin() {}
