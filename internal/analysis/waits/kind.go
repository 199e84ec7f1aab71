package waits

import (
	"slices"

	"jtop/internal/known"
	"jtop/internal/profile"
)

// KindOf refines the reason for a wait in the middle of some work by its stack.
func KindOf(on profile.WaitReason, stack []profile.Call) profile.TimeKind {
	switch {
	case on == profile.OnSocket && CallsDatabase(stack):
		return profile.AtDatabase
	case on == profile.OnFuture && AwaitsChild(stack):
		return profile.AtProcess
	case on == profile.OnNothing:
		return profile.AtFuture
	case on == "":
		return profile.InNative
	}
	return profile.TimeKind(on)
}

// CallsDatabase reports whether a stack passes through a database's client.
func CallsDatabase(stack []profile.Call) bool {
	return slices.ContainsFunc(stack, func(call profile.Call) bool { return known.IsDatabaseDriver(call.Name) })
}
