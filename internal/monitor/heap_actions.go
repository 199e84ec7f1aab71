package monitor

import "jtop/internal/command"

func (w *heapWatch) commands() command.Set { return nil }

type classCensus struct{}
