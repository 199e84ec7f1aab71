package control

import (
	"os"
	"testing"
)

func TestAUserServesTheirOwnJVM(t *testing.T) {
	jvm := startChores(t, jvmUser)
	t.Cleanup(func() { os.RemoveAll(socketFolder(jvmUser)) })
	owner := newShell(t, jvm, jvmUser)
	owner.serve()
	owner.ctl("start")
	owner.await("status", "samples:")
	// Nobody else is led to it, as that user's program could answer anything.
	for _, other := range []*shell{newShell(t, jvm, stranger), newShell(t, jvm, root)} {
		other.refused("start", "no jtop serves")
	}
}
