package calls

import (
	"fmt"
	"os"
	"time"
)

// While the hook is out, closes go unseen. A descriptor from before then counts for as long as its number leads to the
// same file or socket.

// briefUse is the age up to which a descriptor is taken to be about to close. Its number would soon be another's,
// perhaps for the same file.
const briefUse = 10 * time.Millisecond

// doubtDescriptors notes what each descriptor leads to, when the hook has gone out at a time.
func (w *watch) doubtDescriptors(unhooked time.Duration) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for number, known := range w.blocks.byAddress {
		if known.target != "" {
			continue
		}
		known.target = w.targetOf(number)
		w.blocks.byAddress[number] = known
		if known.target == "" || unhooked-known.time < briefUse {
			w.forget(number)
		}
	}
}

// dropClosedUnseen needs the watch's lock.
func (w *watch) dropClosedUnseen() {
	const mostChecked = 1000 // each time; the order of a map gives the others their turns
	checked := 0
	for number, known := range w.blocks.byAddress {
		if known.target == "" {
			continue
		}
		if w.targetOf(number) != known.target {
			w.forget(number)
		}
		checked++
		if checked == mostChecked {
			return
		}
	}
}

func (w *watch) targetOf(number uint64) string {
	target, _ := os.Readlink(w.env.Process.Path(fmt.Sprint("fd/", number)))
	return target
}

func (w *watch) forget(number uint64) {
	delete(w.blocks.byAddress, number)
	w.program.Forget(number)
}
