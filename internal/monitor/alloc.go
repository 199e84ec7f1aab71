package monitor

import (
	"context"
	"errors"
	"time"

	"jtop/internal/command"
	"jtop/internal/profile"
)

type allocations struct{ monitor *Monitor }

func newAllocations(m *Monitor) *allocations { return &allocations{monitor: m} }

func (a *allocations) tick(time.Time) {}

func (a *allocations) commands() command.Set { return nil }

func (a *allocations) close() {}

func (a *allocations) start(context.Context, profile.Event, Rate) error { return errors.ErrUnsupported }

func (a *allocations) stop(profile.Event) {}
