// Package sudo tells who ran jtop through sudo, so that files and child processes can be theirs.
package sudo

import (
	"os"
	"os/user"
	"strconv"
	"syscall"
)

// User is the person behind sudo.
type User struct{ UID, GID int }

// Invoker returns who ran sudo, or nil unless jtop is root by way of it.
func Invoker() *User {
	uid, uidErr := strconv.ParseUint(os.Getenv("SUDO_UID"), 10, 32)
	gid, gidErr := strconv.ParseUint(os.Getenv("SUDO_GID"), 10, 32)
	if os.Geteuid() != 0 || uidErr != nil || gidErr != nil {
		return nil
	}
	return &User{UID: int(uid), GID: int(gid)}
}

// Give hands an open file to whoever ran sudo, if anyone did. A file system without owners refuses,
// which is no reason to lose the file.
func Give(file *os.File) {
	if invoker := Invoker(); invoker != nil {
		_ = file.Chown(invoker.UID, invoker.GID)
	}
}

// Become returns the ids and the environment with which a child process runs as the user.
func (u *User) Become() (*syscall.Credential, []string) {
	credential := &syscall.Credential{Uid: uint32(u.UID), Gid: uint32(u.GID)}
	account, err := user.LookupId(strconv.Itoa(u.UID))
	if err != nil {
		return credential, os.Environ()
	}
	groups, _ := account.GroupIds()
	for _, group := range groups {
		if id, err := strconv.ParseUint(group, 10, 32); err == nil {
			credential.Groups = append(credential.Groups, uint32(id))
		}
	}
	return credential, append(os.Environ(), "HOME="+account.HomeDir, "USER="+account.Username, "LOGNAME="+account.Username)
}
