package proc

import (
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"testing"

	"jtop/internal/testing/testjvm"
)

func startReading(t *testing.T, cmd *exec.Cmd) {
	if _, err := cmd.StdinPipe(); err != nil {
		t.Fatal(err)
	}
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = cmd.Process.Kill(); _ = cmd.Wait() })
}

func hold(t *testing.T, pid int) (release func()) {
	process, err := Open(pid)
	if err == nil {
		defer process.Close()
		release, err = process.Hold()
	}
	if err != nil {
		t.Fatal(err)
	}
	return release
}

func TestHoldEndsWithTheHolder(t *testing.T) {
	if pid, err := strconv.Atoi(os.Getenv("HELD_PID")); err == nil {
		hold(t, pid)
		_, _ = fmt.Scanln()
		return
	}
	held := exec.Command("cat")
	startReading(t, held)
	await := func(state byte) {
		testjvm.Eventually(t, func() error {
			if status, err := (&Process{PID: held.Process.Pid}).Status(); err != nil || status.State != state {
				return fmt.Errorf("the state is %c, not %c: %w", status.State, state, err)
			}
			return nil
		})
	}
	release := hold(t, held.Process.Pid)
	await('T')
	release()
	await('S')

	holder := exec.Command(os.Args[0], "-test.run", t.Name())
	holder.Env = append(os.Environ(), fmt.Sprint("HELD_PID=", held.Process.Pid))
	startReading(t, holder)
	await('T')
	if err := holder.Process.Kill(); err != nil {
		t.Fatal(err)
	}
	await('S')
}
