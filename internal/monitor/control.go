package monitor

import "jtop/internal/command"

func (m *Monitor) controlCommands() command.Set { return nil }
