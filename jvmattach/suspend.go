package jvmattach

import (
	"context"
	"encoding/binary"
)

// Suspend stops the platform thread with the given Java id, until Resume or the end of the connection.
func (a *Agent) Suspend(ctx context.Context, threadID int64) error {
	_, err := a.call(ctx, opSuspend, binary.LittleEndian.AppendUint64(nil, uint64(threadID)))
	return err
}

// Resume lets a thread go on that this connection has suspended.
func (a *Agent) Resume(ctx context.Context, threadID int64) error {
	_, err := a.call(ctx, opResume, binary.LittleEndian.AppendUint64(nil, uint64(threadID)))
	return err
}
