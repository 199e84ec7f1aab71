package monitor

import "jtop/internal/command"

func (m *Monitor) preciseCommands() command.Set { return nil }
