package testjvm

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// Confinement puts a program into a mount namespace with a /tmp of its own, and into more as its fields say.
// Its Prepare is for Program.Prepare.
type Confinement struct {
	UID        int     // also the group
	Namespaces uintptr // CLONE_NEWPID, CLONE_NEWNET, CLONE_NEWUSER; root of a user namespace is UID outside
	TmpOptions string  // mount options such as "noexec" or "ro"
	Chroot     bool
	Setup      string // shell commands to run after the mounts
}

// Prepare rewrites a java command, whose class path must be one folder.
func (c Confinement) Prepare(cmd *exec.Cmd) {
	// The JDK may lie in a home folder that is closed to other users, and the classes lie under /tmp.
	home, classPath := filepath.Dir(filepath.Dir(cmd.Path)), slices.Index(cmd.Args, "-cp")+1
	script := []string{
		"set -e", "mount -t tmpfs tmpfs /mnt", "mkdir /mnt/jdk /mnt/classes /mnt/root",
		`mount --bind "$1" /mnt/jdk`, `mount --bind "$2" /mnt/classes`, "shift 2",
		"mount -t tmpfs -o mode=1777," + c.TmpOptions + " tmpfs /tmp",
	}
	if c.Namespaces&syscall.CLONE_NEWPID != 0 {
		script = append(script, "mount -t proc proc /proc")
	}
	script = append(script, c.Setup, "cd /")
	launch := "exec "
	if c.Chroot {
		script = append(script, `for d in bin dev etc lib lib64 proc sys usr mnt/jdk mnt/classes; do
			mkdir -p /mnt/root/$d; mount --rbind /$d /mnt/root/$d; done`, "[ -L /mnt/root/tmp ] || mkdir -p -m 1777 /mnt/root/tmp")
		launch += "chroot /mnt/root "
	}
	launch += fmt.Sprintf("setpriv --reuid %d --regid %[1]d --clear-groups --pdeathsig keep ", c.UID)
	if c.Namespaces&syscall.CLONE_NEWUSER != 0 {
		launch += "unshare --map-root-user "
	}
	// A JDK with a C library of its own names that by a path which may be out of reach here.
	if loader := (JDK{Home: home}).Loader(); loader != "" {
		launch += "/mnt/jdk/glibc/" + filepath.Base(loader) + " --inhibit-rpath '' --library-path /mnt/jdk/lib:/mnt/jdk/glibc "
	}
	script = append(script, launch+`/mnt/jdk/bin/java "$@"`)

	classes := cmd.Args[classPath]
	cmd.Args[classPath] = "/mnt/classes"
	cmd.Path = "/bin/sh"
	cmd.Args = append([]string{"sh", "-c", strings.Join(script, "\n"), "sh", home, classes}, cmd.Args[1:]...)
	cmd.SysProcAttr.Unshareflags = syscall.CLONE_NEWNS
	cmd.SysProcAttr.Cloneflags = c.Namespaces &^ syscall.CLONE_NEWUSER
}
