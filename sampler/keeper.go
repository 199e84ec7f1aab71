package sampler

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strconv"
	"sync"
	"syscall"
	"time"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/link"
	"github.com/cilium/ebpf/ringbuf"
	"golang.org/x/sys/unix"
)

// A hook lasts as long as its descriptor, and a jtop that is stopped or busy cannot close that. So the descriptors lie
// unread in a socket, where whoever reads them closes them. A second process, the keeper, does that as soon as the BPF
// program raises an alarm, or when it no longer hears from jtop.

// keeperName is the only argument of that process, which is this same program.
const keeperName = "jtop-hook-keeper"

const (
	heartbeat = 200 * time.Millisecond
	// longestSilence is how long the hooks stay without a heartbeat.
	longestSilence = time.Second
)

func init() {
	if len(os.Args) != 1 || os.Args[0] != keeperName {
		return
	}
	if err := keep(); err != nil {
		fmt.Println(err)
		os.Exit(1)
	}
	os.Exit(0)
}

// locker is the end of a socket at which hooks wait, each in a message of one byte.
type locker int

func (l locker) hooks() int {
	count, _ := unix.IoctlGetInt(int(l), unix.SIOCINQ) // cannot fail on an open socket
	return count
}

// empty closes all at once, as the kernel waits for every CPU after each.
func (l locker) empty() {
	var closing sync.WaitGroup
	for range l.hooks() {
		closing.Go(func() { _, _, _ = unix.Recvfrom(int(l), []byte{0}, unix.MSG_DONTWAIT) }) // the other process may be first
	}
	closing.Wait()
}

// keep is the keeper's work. It has the ring of alarms and the lockers after its standard files.
func keep() error {
	const alarmsFD, highestPriority = 3, -20
	lockers := [accounts]locker{alarmsFD + 1, alarmsFD + 2}
	runtime.GOMAXPROCS(maxHooks) // no close may wait for another
	threads, _ := os.ReadDir("/proc/self/task")
	for _, thread := range threads {
		tid, _ := strconv.Atoi(thread.Name())
		_ = unix.Setpriority(unix.PRIO_PROCESS, tid, highestPriority) // without the right, it is only slower on a busy machine
	}
	ring, err := ebpf.NewMapFromFD(alarmsFD)
	if err != nil {
		return err
	}
	alarms, err := ringbuf.NewReader(ring)
	if err != nil {
		return err
	}
	go func() {
		for alarm, err := alarms.Read(); err == nil; alarm, err = alarms.Read() {
			go lockers[alarm.RawSample[0]].empty()
		}
	}()
	os.Stdout.Close() // says that all is ready

	for beats := make([]byte, 64); ; {
		ready, err := unix.Poll([]unix.PollFd{{Fd: 0, Events: unix.POLLIN}}, int(longestSilence.Milliseconds()))
		switch {
		case errors.Is(err, unix.EINTR):
		case ready == 0:
			for _, l := range lockers {
				go l.empty()
			}
		default:
			if count, err := os.Stdin.Read(beats); count == 0 {
				return err
			}
		}
	}
}

// keeper is jtop's side of that process.
type keeper struct {
	process *exec.Cmd
	beats   *os.File
	ended   chan struct{}
	// Each account has a socket, whose other end is its locker.
	slots, lockers [accounts]*os.File
	stored         [accounts]int
}

func startKeeper(alarms *ebpf.Map) (k *keeper, err error) {
	k = &keeper{process: exec.Command("/proc/self/exe"), ended: make(chan struct{})}
	if err := k.start(alarms); err != nil {
		k.closeFiles()
		return nil, fmt.Errorf("start the process that takes the hooks out: %w", err)
	}
	go func() {
		defer close(k.ended)
		for k.beat() {
			time.Sleep(heartbeat)
		}
		_ = k.process.Process.Kill()
		_ = k.process.Wait()
	}()
	return k, nil
}

func (k *keeper) start(alarms *ebpf.Map) error {
	for i := range k.lockers {
		ends, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_SEQPACKET|unix.SOCK_CLOEXEC, 0)
		if err != nil {
			return err
		}
		k.slots[i], k.lockers[i] = os.NewFile(uintptr(ends[0]), "slot"), os.NewFile(uintptr(ends[1]), "locker")
	}
	copied, err := unix.FcntlInt(uintptr(alarms.FD()), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return err
	}
	ring := os.NewFile(uintptr(copied), "alarms")
	defer ring.Close()
	input, beats, err := os.Pipe()
	if err != nil {
		return err
	}
	defer input.Close()
	k.beats = beats
	k.process.Args, k.process.Stdin, k.process.ExtraFiles = []string{keeperName}, input, append([]*os.File{ring}, k.lockers[:]...)
	k.process.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // out of the reach of Ctrl-Z
	output, err := k.process.StdoutPipe()
	if err != nil {
		return err
	}
	if err := k.process.Start(); err != nil {
		return err
	}
	if trouble, _ := io.ReadAll(output); len(trouble) > 0 {
		_ = k.process.Wait()
		return errors.New(string(bytes.TrimSpace(trouble)))
	}
	return nil
}

// beat fails once the keeper has ended, or jtop is done with it.
func (k *keeper) beat() bool {
	_, err := k.beats.Write([]byte{0})
	return err == nil
}

// store puts a hook in its account's locker, and closes jtop's own descriptor of it.
func (k *keeper) store(account Account, hook link.Link) error {
	defer hook.Close()
	withFD, ok := hook.(interface{ FD() int })
	if !ok {
		return errors.New("this needs Linux 5.15 or later")
	}
	if !k.beat() {
		return errors.New("the process that takes the hooks out has ended")
	}
	k.stored[account]++
	return unix.Sendmsg(int(k.slots[account].Fd()), []byte{0}, unix.UnixRights(withFD.FD()), nil, 0)
}

func (k *keeper) locker(account Account) locker { return locker(k.lockers[account].Fd()) }

// holds reports whether an account still has all its hooks, and a keeper to take them out.
func (k *keeper) holds(account Account) bool {
	return k.locker(account).hooks() == k.stored[account] && k.beat()
}

func (k *keeper) release(account Account) {
	k.locker(account).empty()
	k.stored[account] = 0
}

func (k *keeper) close() {
	var closing sync.WaitGroup
	for account := range accounts {
		closing.Go(func() { k.release(account) })
	}
	k.beats.Close()
	closing.Wait()
	<-k.ended
	k.closeFiles()
}

func (k *keeper) closeFiles() {
	for _, file := range slices.Concat(k.slots[:], k.lockers[:], []*os.File{k.beats}) {
		file.Close()
	}
}
