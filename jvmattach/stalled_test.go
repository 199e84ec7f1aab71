package jvmattach

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"jtop/internal/testing/testjvm"
)

// startCrowd starts a JVM whose answer to Thread.print is several times what a socket holds.
func startCrowd(t *testing.T, jdk testjvm.JDK) (*testjvm.JVM, *Target) {
	t.Helper()
	jvm := testjvm.Start(t, jdk, attachee(jdk))
	jvm.Ask("crowd")
	return jvm, targetOf(t, jvm.PID)
}

const crowdBytes = 600 << 10

// This is how it is when every process of jtop is frozen, as by `docker pause`.
func TestAnUnreadAnswerDoesNotHoldTheApplication(t *testing.T) {
	testjvm.Each(t, 8, func(t *testing.T, jdk testjvm.JDK) {
		t.Parallel()
		jvm, target := startCrowd(t, jdk)
		operation, err := target.jcmdOperation(t.Context())
		must(t, err)
		stall := func(_ context.Context, conn *net.UnixConn) (string, error) {
			start := make([]byte, 1000)
			_, err := io.ReadFull(conn, start)
			must(t, err)
			jvm.Ask("churn") // which ends in a collection, and so needs a safepoint of its own
			return readReply(io.MultiReader(strings.NewReader(string(start)), conn))
		}
		if threads, err := target.request(t.Context(), stall, operation, "Thread.print"); len(threads) < crowdBytes {
			t.Errorf("the answer has only %d bytes: %v", len(threads), err)
		}
	})
}

const clientVariable = "JTOP_TEST_CLIENT_OF"

// askWhenTold is the jtop that the test stops.
func askWhenTold(t *testing.T, pid int) {
	target := targetOf(t, pid)
	_, err := target.jcmdOperation(t.Context())
	must(t, err)
	fmt.Println("ready")
	_, _ = io.ReadAll(os.Stdin)
	threads, err := target.Jcmd(t.Context(), "Thread.print")
	must(t, err)
	fmt.Println(len(threads))
}

func TestAStoppedJtopLeavesAttachOpenToOthers(t *testing.T) {
	if pid, err := strconv.Atoi(os.Getenv(clientVariable)); err == nil {
		askWhenTold(t, pid)
		return
	}
	name := t.Name()
	testjvm.Each(t, 8, func(t *testing.T, jdk testjvm.JDK) {
		t.Parallel()
		jvm, target := startCrowd(t, jdk)
		client := exec.Command(os.Args[0], "-test.run=^"+name+"$")
		client.Env = append(os.Environ(), fmt.Sprint(clientVariable, "=", jvm.PID))
		client.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
		tell, _ := client.StdinPipe()
		output, _ := client.StdoutPipe()
		must(t, client.Start())
		defer func() { _ = client.Process.Kill(); _ = client.Wait() }()
		lines := bufio.NewScanner(output)
		lines.Scan()
		if lines.Text() != "ready" {
			t.Fatalf("the client printed %q", lines.Text())
		}

		// A connection that says nothing keeps the JVM from answering until the client is stopped.
		gate, err := target.dialAttachSocket(t.Context())
		must(t, err)
		defer gate.Close()
		tell.Close()
		testjvm.Eventually(t, func() error { return hasReader(client.Process.Pid) })
		must(t, syscall.Kill(-client.Process.Pid, syscall.SIGSTOP))
		_, err = io.WriteString(gate, "1\x00properties\x00\x00\x00\x00")
		must(t, err)

		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		_, err = target.Jcmd(ctx, "GC.run")
		must(t, err)
		must(t, syscall.Kill(-client.Process.Pid, syscall.SIGCONT))
		lines.Scan()
		if size, _ := strconv.Atoi(lines.Text()); size < crowdBytes {
			t.Errorf("the client went on with %q, and not the length of the whole answer", lines.Text())
		}
	})
}

func hasReader(pid int) error {
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid))
	for _, list := range lists {
		children, _ := os.ReadFile(list)
		for child := range strings.FieldsSeq(string(children)) {
			if line, _ := os.ReadFile("/proc/" + child + "/cmdline"); string(line) == readerName+"\x00" {
				return nil
			}
		}
	}
	return errors.New("no process reads the answer")
}

func TestALoadBeforeTheLivePhaseIsTriedAgain(t *testing.T) {
	const answer = "Dynamic agent loading is only permitted in the live phase\n"
	for _, code := range []string{"0\n", "-1\n"} {
		if loaded, err := loadResult(readReply(strings.NewReader(code + answer))); loaded || err != nil {
			t.Errorf("after the code %q: loaded %v, %v", code, loaded, err)
		}
	}
}
