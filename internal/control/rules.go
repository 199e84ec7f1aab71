package control

import (
	"errors"
	"os"

	"jtop/internal/sudo"
)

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
