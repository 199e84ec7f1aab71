package stacks

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"jtop/internal/profile"
	"jtop/internal/profile/history"
)

func newBatch() *Batch {
	return &Batch{Tables: history.NewRecorder(time.Time{}), known: map[profile.StackID]*Stack{}}
}

func framesOf(b *Batch, methods ...profile.Method) (frames []profile.FrameID) {
	for _, method := range methods {
		frames = append(frames, b.Tables.PlainFrame(method))
	}
	return frames
}

// Threads share the slots that remember their last stacks, and the store renumbers its tables at any time.
func TestInternedStacksReadAsTheyWereWalked(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		b, store := newBatch(), history.NewRecorder(time.Time{})
		for range 30 {
			var methods []profile.Method
			for _, n := range rapid.SliceOfN(rapid.IntRange(0, 2), 0, 6).Draw(t, "stack") {
				methods = append(methods, profile.Method{Name: fmt.Sprint("A.m", n)})
			}
			if rapid.IntRange(0, 9).Draw(t, "renumber") == 0 {
				store.Reset()
			}
			frames := framesOf(b, methods...)
			id := b.Intern(store, frames, rapid.SampledFrom([]int{1, 2, 257}).Draw(t, "tid"))
			if got, want := store.Calls(store.AppendFrames(nil, id)), b.Tables.Calls(frames); !slices.Equal(got, want) {
				t.Fatalf("got %v, want %v", got, want)
			}
		}
	})
}

func TestAKeptStackOutlivesTheStoresTables(t *testing.T) {
	b, store := newBatch(), history.NewRecorder(time.Time{})
	frames := framesOf(b, profile.Method{Name: "A.inner"}, profile.Method{Name: "A.outer"})
	stack := b.Keep(frames)
	if b.Keep(frames) != stack || b.Keep(nil) != nil {
		t.Error("equal frames give another stack, or no frames give one")
	}
	for range 2 {
		id := stack.In(store)
		if got := store.Calls(store.AppendFrames(nil, id)); !slices.Equal(got, stack.Calls) || got[0].Name != "A.inner" {
			t.Errorf("got %v", got)
		}
		store.Reset()
		store.Child(profile.EmptyStack, store.PlainFrame(profile.Method{Name: "B.other"}))
	}
}

func TestAWaitBeginsAtTheLibrarysPublicName(t *testing.T) {
	b := newBatch()
	inLibc := func(name string) profile.Method {
		return profile.Method{Name: name, File: "libc.so.6", Origin: profile.Native}
	}
	frames := framesOf(b, inLibc("libc.so.6+0x85f16"), inLibc("__futex_wait"), inLibc("pthread_cond_wait"),
		profile.Method{Name: "Parker::park", File: "libjvm.so", Origin: profile.Native})
	if got := b.fromFirstName(frames); !slices.Equal(got, frames[2:]) {
		t.Errorf("got %v", b.Tables.Calls(got))
	}
	if nameless := []profile.FrameID{frames[0], frames[3]}; !slices.Equal(b.fromFirstName(nameless), nameless) {
		t.Error("a library without names is left out")
	}
}
