package profile

import (
	"time"
)

// Work is what the JVM's objects say of a thread's task.
type Work struct {
	// For is how long the request or task has been under way, rounded by RoundAge. It is 0 if that is unknown.
	For time.Duration `json:"for_ns,omitempty"`
	// Endpoint is that of the request, and Statement the SQL or URL of the call in which it waits.
	Endpoint  string `json:"endpoint,omitempty"`
	Statement string `json:"statement,omitempty"`
	// Holds names the pool from which the thread has borrowed.
	Holds string `json:"holds,omitempty"`
	// Transaction marks a thread that has statements to commit, and waits for something other than the database.
	Transaction bool `json:"transaction,omitempty"`
	// HeldIn names the method that took the thread's lock or connection, if the wait is in another that it calls.
	HeldIn string `json:"held_in,omitempty"`
	// Awaits is the pool that it waits for.
	Awaits PoolState `json:"awaits,omitzero"`
	// Unguarded marks a thread that borrows or locks in a method without a finally block or try-with-resources.
	Unguarded bool `json:"unguarded,omitempty"`
	// ChildWrites marks a wait for a child process that cannot go on until its output is read.
	ChildWrites bool `json:"child_writes,omitempty"`
}

// PoolState is what a pool of connections or other objects has lent.
type PoolState struct {
	Name     string `json:"name"`
	Borrowed int    `json:"borrowed"`
	// Lost are borrowed, and no thread can have them.
	Lost int `json:"lost,omitempty"`
	// Statement is the SQL that a lost one has left open, without its literals.
	Statement string `json:"statement,omitempty"`
}

// RoundAge rounds a time so that readings which differ little are the same. The result is never 0.
func RoundAge(age time.Duration) time.Duration {
	// Readings are a second apart, give or take a little.
	if age+SlowWait >= time.Second {
		return (age + SlowWait).Truncate(time.Second)
	}
	return max(age.Truncate(SlowWait), time.Millisecond)
}

// KeptWork is Work as the history keeps it, which stays the same while the task goes on.
type KeptWork struct {
	Work        // whose For is at most a second
	Since int32 `json:"since,omitempty"` // the second in which a task of that length began
}

// KeptAt returns the work of a reading as the history keeps it.
func (w Work) KeptAt(second int32) KeptWork {
	kept := KeptWork{Work: w}
	kept.For, kept.Since = keepAge(w.For, second)
	return kept
}

// At returns the work as it was in the given second.
func (k KeptWork) At(second int32) Work {
	k.For = ageAt(k.For, k.Since, second)
	return k.Work
}

// keepAge turns an age of a second or more into the second in which it began.
func keepAge(age time.Duration, second int32) (short time.Duration, since int32) {
	if age < time.Second {
		return age, 0
	}
	return time.Second, second - int32(min(age/time.Second, MaxSeconds))
}

func ageAt(short time.Duration, since, second int32) time.Duration {
	if short < time.Second {
		return short
	}
	return time.Duration(max(int64(second)-int64(since), 1)) * time.Second
}

// Queue is the tasks that wait for a group of workers.
type Queue struct {
	Group  string `json:"group"`
	Length int    `json:"length"`
	// Late is for how long a scheduled executor's first task has been due.
	Late time.Duration `json:"late_ns,omitempty"`
}
