package jvmattach

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"jtop/internal/testing/testjvm"
)

// dialAgent connects as a user to a loaded agent, with no client behind the connection.
func dialAgent(t *testing.T, target *Target, uid int) *net.UnixConn {
	t.Helper()
	owner, err := target.owner()
	must(t, err)
	name, err := owner.agentName()
	must(t, err)
	owner.UID = uid
	conn, err := owner.dialAbstract(name)
	must(t, err)
	t.Cleanup(func() { conn.Close() })
	return conn
}

func TestAgentServesOnlyRootAndItsOwnUser(t *testing.T) {
	_, target := startConfined(t, testjvm.Newest(t), testjvm.Confinement{UID: otherUser})
	attach(t, target)
	for uid, served := range map[int]bool{0: true, otherUser: true, otherUser + 1: false} {
		conn := dialAgent(t, target, uid)
		_, _ = conn.Write(message(opHello, nil)) // fails if the agent has hung up already
		if _, _, err := readMessage(conn, nil); (err == nil) != served {
			t.Errorf("user %d: %v", uid, err)
		}
	}
}

func TestAgentRefusesOneConnectionTooMany(t *testing.T) {
	_, target := startConfined(t, testjvm.Newest(t), testjvm.Confinement{})
	for range 8 {
		attach(t, target)
	}
	if _, err := target.Attach(t.Context()); err == nil || !strings.Contains(err.Error(), "at most 8") {
		t.Errorf("got %v", err)
	}
}

// A stopped jtop neither reads nor beats. The application must run on, and what it held must come free.
func TestAStoppedClientHoldsNothing(t *testing.T) {
	t.Parallel()
	jvm, target := startConfined(t, testjvm.Newest(t), testjvm.Confinement{})
	other := attach(t, target)
	stopped := dialAgent(t, target, 0)
	_, err := stopped.Write(message(opStartAllocations, encoder{}.u32(16).u32(16).bool(true)))
	must(t, err)
	for what := kindMethod; what != kindReply; {
		what, _, err = readMessage(stopped, nil)
		must(t, err)
	}
	jvm.Ask("heat")
	testjvm.Eventually(t, func() error { return other.SampleAllocations(t.Context(), AllocationSampling{Interval: 1 << 20}) })
	checkUndisturbed(t, jvm)
}

func TestASlowClientLosesEventsAndIsTold(t *testing.T) {
	jvm, target := startConfined(t, testjvm.Newest(t), testjvm.Confinement{})
	agent := attach(t, target)
	resume := make(chan struct{})
	must(t, agent.SampleAllocations(t.Context(), AllocationSampling{Interval: 0}))
	agent.OnAllocation(func(Allocation) { <-resume }, nil)
	for range 10 {
		jvm.Ask("heat")
	}
	close(resume)
	testjvm.Eventually(t, func() error {
		if agent.Dropped() == 0 {
			return fmt.Errorf("nothing was reported dropped: %w", agent.Err())
		}
		return nil
	})
}

// footprint is what the agent could make grow in a JVM.
func footprint(t *testing.T, target *Target) string {
	t.Helper()
	threads, err := target.Jcmd(t.Context(), "Thread.print")
	must(t, err)
	maps, err := os.ReadFile(target.process.Path("smaps"))
	must(t, err)
	descriptors, err := os.ReadDir(target.process.Path("fd"))
	must(t, err)
	var buffers int // only the agent's are marked so
	for _, mapping := range regexp.MustCompile(`(?s)\nSize: +(\d+).*?VmFlags:[^\n]*`).FindAllSubmatch(maps, -1) {
		if size, _ := strconv.Atoi(string(mapping[1])); bytes.Contains(mapping[0], []byte(" nr nh")) && size >= 16<<10 {
			buffers += size
		}
	}
	return fmt.Sprintf("%s, %d descriptors, %d KiB of buffers", regexp.MustCompile(`JNI global ref.*`).FindString(threads), len(descriptors), buffers)
}

func TestEndedConnectionsLeaveNothing(t *testing.T) {
	testjvm.Each(t, 11, func(t *testing.T, jdk testjvm.JDK) {
		t.Parallel()
		jvm, target := startConfined(t, jdk, testjvm.Confinement{})
		jvm.Ask("heat")
		must(t, target.load(t.Context()))
		before := footprint(t, target)
		for range 12 {
			agent := attach(t, target)
			must(t, agent.WatchCode(t.Context(), true, CodeHandler{}))
			// The last connection may take a moment to end.
			testjvm.Eventually(t, func() error {
				return agent.SampleAllocations(t.Context(), AllocationSampling{Interval: 1024, Track: true})
			})
			jvm.Ask("heat")
			agent.Close()
		}
		testjvm.Eventually(t, func() error {
			if after := footprint(t, target); after != before {
				return fmt.Errorf("before: %s\nafter: %s", before, after)
			}
			return nil
		})
		checkUndisturbed(t, jvm)
	})
}

func TestAgentSurvivesMalformedCommands(t *testing.T) {
	testjvm.Each(t, 8, func(t *testing.T, jdk testjvm.JDK) {
		t.Parallel()
		jvm, target := startConfined(t, jdk, testjvm.Confinement{})
		agent := attach(t, target)
		random := rand.New(rand.NewPCG(1, 2))
		for range 300 {
			var request encoder
			for range random.IntN(4) {
				request = request.u32(random.Uint32() >> random.IntN(33))
			}
			request = request[:max(0, len(request)-random.IntN(2))]
			if _, err := agent.call(t.Context(), opHello+op(random.IntN(int(opSweepLive)+2)), request); errors.Is(err, ErrDetached) {
				t.Fatalf("%x: %v", request, err)
			}
		}
		tooLong := dialAgent(t, target, 0)
		_, err := tooLong.Write(encoder{}.u32(maxMessageBytes + 1).u32(uint32(opHello)))
		must(t, err)
		if answer, _ := io.ReadAll(tooLong); len(answer) > 0 {
			t.Errorf("the agent answered %q", answer)
		}
		checkUndisturbed(t, jvm)
	})
}
