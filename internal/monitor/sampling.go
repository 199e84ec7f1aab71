package monitor

import (
	"context"
	"errors"
	"time"

	"jtop/internal/command"
	"jtop/internal/profile"
)

type sampling struct{ monitor *Monitor }

func newSampling(m *Monitor) *sampling { return &sampling{monitor: m} }

func (s *sampling) tick(time.Time) {}

func (s *sampling) commands() command.Set { return nil }

func (s *sampling) close() {}

func (s *sampling) start(context.Context, profile.Event, Rate) error { return errors.ErrUnsupported }

func (s *sampling) stop(profile.Event) {}
