package control

import (
	"errors"
	"fmt"
	"os"
	"slices"

	"jtop/internal/sudo"
)

var (
	// guestCommands are all that the JVM's own user may run. None writes a file, or reaches beyond that JVM.
	guestCommands = []string{
		"start", "stop", "reset", "status", "samples", "traces", "dump", "depth", "help",
		"filter", "ignore", "allocsites", "heap", "jvm", "timings",
	}
	// graveCommands need a yes.
	graveCommands = []string{"exit", "suspend"}
	// oneOffCommands make sense without a jtop that stays.
	oneOffCommands = []string{"help", "heap", "jvm", "gc", "histogram", "heapdump", "jnirefs", "attach", "precise", "exit"}
)

// OneOff reports whether a command does all its work before it returns, and needs no history.
func OneOff(name string) bool { return slices.Contains(oneOffCommands, name) }

// admit says whether a user is a guest, or else why the user may do nothing.
func admit(uid int, m Monitor) (guest bool, err error) {
	if invoker := sudo.Invoker(); uid == 0 || uid == os.Geteuid() || invoker != nil && uid == invoker.UID {
		return false, nil
	}
	if owner, err := m.Owner(); err == nil && uid == owner {
		return true, nil
	}
	return false, errors.New("permission denied: only root, the user who started jtop and the JVM's own user may control it: use sudo")
}

func checkGuest(name string) error {
	if !slices.Contains(guestCommands, name) {
		return fmt.Errorf("permission denied: the JVM's user may only control profiling, and %s does more: use sudo", name)
	}
	return nil
}
