package jvmattach

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"

	"golang.org/x/sys/unix"
)

// Check says what stands in the way of Attach, with the cure. It sends no signal and writes no file.
func (t *Target) Check() error {
	owner, err := t.owner()
	if err != nil {
		return err
	}
	if owner.do(func() error { return nil }) != nil {
		return errors.New("jtop cannot act as the JVM's user: it needs CAP_SETUID and CAP_SETGID")
	}
	if err := cmp.Or(t.checkRoom(), owner.checkNetwork()); err != nil || t.HasAgent() {
		return err
	}
	if disabled, _ := t.vm.BoolFlag("DisableAttachMechanism"); disabled {
		return fmt.Errorf("%w: start it without", errDisabled)
	}
	if err := t.forbidsAgents(); err != nil {
		return fmt.Errorf("%w: start it without", err)
	}
	tmp, err := owner.openFolder("/tmp")
	if err != nil {
		return fmt.Errorf("the JVM has no /tmp for its attach socket: make one (%w)", err)
	}
	defer tmp.Close()
	if err := (attachSocket{Target: t, owner: owner, tmp: tmp}).check(); err != nil {
		return err
	}
	if !slices.ContainsFunc(libraryFolders, owner.canHoldLibrary) {
		return errors.New("the JVM's user has no place for the agent: mount its /tmp writable and without noexec")
	}
	return nil
}

func (s attachSocket) check() error {
	switch reduced, _ := s.vm.BoolFlag("ReduceSignalUsage"); {
	case s.exists():
		return nil
	case !s.owner.canWrite(s.tmp):
		return errors.New("the JVM's user cannot write to its /tmp, where the attach socket must be: mount a writable one")
	case reduced:
		return fmt.Errorf("%w: restart it, and keep /tmp cleaners off its .java_pid file", errNoSignal)
	case s.process.Signal(0) != nil: // the kernel checks the permission, and delivers nothing
		return errors.New("jtop may not signal the JVM: it needs CAP_KILL")
	}
	return nil
}

// checkNetwork takes the way to the agent, but to a name that no agent has.
func (o *owner) checkNetwork() error {
	conn, err := o.dialAbstract(libraryPrefix() + "check")
	if errors.Is(err, unix.ECONNREFUSED) {
		return nil
	}
	if err != nil {
		return err
	}
	return conn.Close()
}

func (o *owner) canWrite(folder *os.File) bool {
	return o.do(func() error { return unix.Faccessat(int(folder.Fd()), ".", unix.W_OK, unix.AT_EACCESS) }) == nil
}

func (o *owner) canHoldLibrary(folderPath string) bool {
	folder, err := o.openFolder(folderPath)
	if err != nil {
		return false
	}
	defer folder.Close()
	var mount unix.Statfs_t
	return unix.Fstatfs(int(folder.Fd()), &mount) == nil && mount.Flags&unix.ST_NOEXEC == 0 && o.canWrite(folder)
}
