package jvmattach

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"jtop/internal/jvm/proc"
	"jtop/internal/text"
)

//go:generate agent/build.sh

// libraryFolders are tried in turn: hardened systems mount some of them noexec.
var libraryFolders = []string{"/tmp", "/var/tmp", "/dev/shm", "/run", "/dev", "/"}

// roomForAgent is twice what the agent can come to take: 1 MiB to load it and list the compiled code, 4 MiB of
// unread events, and the tables of sampled allocations.
const roomForAgent = 16 << 20

var errNoAgent = errors.New("the JVM has no jtop agent")

// What the agent's entry point returns.
const (
	agentStarted = iota
	agentTooEarly
	agentNameTaken
	agentNoSocket
	agentNoJVMTI
	agentNoThread
)

// HasAgent reports whether this build of the agent has been loaded into the JVM. It only reads.
func (t *Target) HasAgent() bool {
	mappings, _ := t.process.NamedMappings()
	return slices.ContainsFunc(mappings, func(mapping proc.Mapping) bool {
		return strings.HasPrefix(path.Base(mapping.Path), libraryPrefix())
	})
}

// libraryPrefix begins the names of this build's file and socket.
var libraryPrefix = sync.OnceValue(func() string { return fmt.Sprintf("jtop-agent-%.8x-", sha256.Sum256(library)) })

// connect connects to an agent that an earlier jtop has loaded, or fails with errNoAgent.
// It sends no signal and writes no file.
func (t *Target) connect(ctx context.Context) (*Agent, error) {
	owner, err := t.owner()
	if err != nil {
		return nil, err
	}
	name, err := owner.agentName()
	if err != nil {
		return nil, err
	}
	conn, err := owner.dialAbstract(name)
	if errors.Is(err, unix.ECONNREFUSED) {
		return nil, errNoAgent
	}
	if err != nil {
		return nil, fmt.Errorf("connect to the agent: %w", err)
	}
	ctx, cancel := context.WithTimeoutCause(ctx, patience, errSilent)
	defer cancel()
	return greet(ctx, conn, name, t.vm.Version.Major)
}

// Attach connects to the agent, which it first loads if need be. An agent cannot be unloaded.
func (t *Target) Attach(ctx context.Context) (*Agent, error) {
	if err := t.checkRoom(); err != nil {
		return nil, err
	}
	agent, err := t.connect(ctx)
	if !errors.Is(err, errNoAgent) {
		return agent, err
	}
	if err := t.load(ctx); err != nil {
		return nil, err
	}
	return t.connect(ctx)
}

// checkRoom refuses a JVM that the agent could take over its memory limit, upon which the kernel kills it.
func (t *Target) checkRoom() error {
	if memory := t.process.Cgroup().Memory(); memory.Limit > 0 && memory.Room() < roomForAgent {
		return fmt.Errorf("the JVM is only %s below its memory limit of %s, so the agent could get it killed: raise the limit to leave %s",
			text.Bytes(memory.Room()), text.Bytes(memory.Limit), text.Bytes(roomForAgent))
	}
	return nil
}

// agentName tells builds of the agent apart, and JVMs that share a network namespace. An agent of another
// build stays idle beside this one.
func (o *owner) agentName() (string, error) {
	var namespace unix.Stat_t
	if err := unix.Stat(o.process.Path("ns/pid"), &namespace); err != nil {
		return "", fmt.Errorf("read the JVM's PID namespace: %w", err)
	}
	return fmt.Sprintf("%s%d-%d", libraryPrefix(), namespace.Ino, o.InnerPID), nil
}

// forbidsAgents takes the flag as the operator's refusal also where the JVM would not enforce it.
func (t *Target) forbidsAgents() error {
	if allowed, known := t.vm.BoolFlag("EnableDynamicAgentLoading"); known && !allowed {
		return errors.New("the JVM runs with -XX:-EnableDynamicAgentLoading")
	}
	return nil
}

func (t *Target) load(ctx context.Context) error {
	if err := t.forbidsAgents(); err != nil {
		return err
	}
	// A harmless request first, so that no library is written for a JVM that does not answer.
	ctx, cancel := context.WithTimeoutCause(ctx, 2*patience, errSilent)
	defer cancel()
	if _, err := t.request(ctx, readShortReply, "jcmd", "VM.version"); err != nil {
		return err
	}
	if err := t.forbidsAgents(); err != nil { // a JVM that was starting had not read its flags
		return err
	}
	owner, err := t.owner()
	if err != nil {
		return err
	}
	name, err := owner.agentName()
	if err != nil {
		return err
	}
	file, remove, err := owner.placeLibrary()
	if err != nil {
		return err
	}
	defer remove()
	return poll(ctx, func() (bool, error) {
		return loadResult(t.request(ctx, readShortReply, "load", file, "true", name))
	})
}

// loadResult reads the answer to a load, where JDK 21 and later also put their own errors.
func loadResult(output string, failure error) (loaded bool, err error) {
	// The attach listener runs a moment before the JVM takes agents. Newer JVMs say so themselves.
	if strings.Contains(fmt.Sprint(output, failure), "only permitted in the live phase") {
		return false, nil
	}
	if failure != nil {
		return false, failure
	}
	code, err := strconv.Atoi(strings.TrimPrefix(strings.TrimSpace(output), "return code: "))
	if err != nil {
		return false, fmt.Errorf("the JVM did not load the agent: %s", quote(output))
	}
	switch code {
	case agentStarted, agentNameTaken: // another jtop was faster
		return true, nil
	case agentTooEarly:
		return false, nil
	case agentNoSocket:
		return false, errors.New("the agent could not open its socket: the JVM may be out of descriptors")
	case agentNoJVMTI:
		return false, errors.New("this JVM was built without JVMTI")
	case agentNoThread:
		return false, errors.New("the agent could not start its thread: the JVM may be out of memory")
	}
	return false, fmt.Errorf("the agent failed with code %d", code)
}

// placeLibrary writes the agent where the JVM can load it, and returns the path that the JVM sees.
func (o *owner) placeLibrary() (file string, remove func(), err error) {
	name := libraryPrefix() + rand.Text()[:8] + ".so"
	for _, folderPath := range libraryFolders {
		folder, err := o.openFolder(folderPath)
		if err != nil {
			continue
		}
		remove := func() {
			o.remove(folder, name)
			folder.Close()
		}
		if o.writeLibrary(folder, name) == nil {
			return path.Join(folderPath, name), remove, nil
		}
		remove()
	}
	return "", nil, fmt.Errorf("the JVM's user has no place for the agent: one of %s must be writable and not noexec",
		strings.Join(libraryFolders, ", "))
}

func (o *owner) writeLibrary(folder *os.File, name string) error {
	var mount unix.Statfs_t
	if err := unix.Fstatfs(int(folder.Fd()), &mount); err != nil || mount.Flags&unix.ST_NOEXEC != 0 {
		return errors.Join(err, unix.EACCES)
	}
	file, err := o.create(folder, name, unix.O_WRONLY|unix.O_EXCL)
	if err != nil {
		return err
	}
	_, err = file.Write(library)
	return errors.Join(err, file.Close())
}
