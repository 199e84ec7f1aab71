package jvmattach

import (
	"bytes"
	"context"
	"io"
	"math"
	"net"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

const mockName = "mock"

// mockAgent answers the hello with a name, and the next command with the stream. Then it hangs up.
func mockAgent(name string, stream []byte) net.Conn {
	client, server := net.Pipe()
	go func() {
		defer server.Close()
		for _, answer := range [][]byte{message(kindReply, encoder{}.string(name)), stream} {
			if _, _, err := readMessage(server, nil); err != nil {
				return
			}
			_, _ = server.Write(answer) // the client hangs up on nonsense
		}
	}()
	return client
}

func (e encoder) word(number uint32) encoder { return e.u32(number).u32(0) }

func soundEvents() [][]byte {
	method := encoder{}.string("La/B;").string("B.java").string("run").string("()V").u32(2).u32(4).u32(11).u32(0).u32(10)
	return [][]byte{
		message(kindCodeLoad, append(encoder{}.word(5).word(0x1000).u32(64).bool(false), method.u32(8).u32(5)...)),
		message(kindCodeUnload, encoder{}.word(6).word(0x1000)),
		message(kindStub, encoder{}.word(6).word(0x2000).u32(9).string("stub")),
		message(kindClassLoad, encoder{}.string("La/B;")),
		message(kindMethod, append(encoder{}.word(7), method...)),
		message(kindAllocation, encoder{}.word(24).u32(1024).u32(1024).word(1).string("[B").u32(9).string("main").bool(false).word(7).u32(0)),
		message(kindDropped, encoder{}.word(3)),
		message(kindFailure, encoder{}.string("no\x1b[2J").string("way")),
	}
}

// receiveAll returns how many events the client took from a stream, all of which must be fit to use.
func receiveAll(t interface{ Fatalf(string, ...any) }, stream []byte) (events int) {
	ctx := context.Background()
	agent, err := greet(ctx, mockAgent(mockName, stream), mockName, 21)
	if err != nil {
		t.Fatalf("greet: %v", err)
	}
	sound := true
	count := func(ok bool) { events, sound = events+1, sound && ok }
	agent.OnAllocation(func(sample Allocation) {
		for _, frame := range sample.Stack {
			if frame.Method != nil {
				frame.Line()
			}
		}
		count(sample.Objects >= 1 && !math.IsInf(sample.Objects, 0) && sample.Size > 0 && len(sample.Class) <= maxNameBytes)
	}, nil)
	handle(agent, kindClassLoad, (*decoder).string, func(class string) { count(len(class) <= maxNameBytes) })
	err = agent.WatchCode(ctx, true, CodeHandler{
		Load:   func(code CompiledMethod) { count(len(code.Lines) <= len(stream)/8) },
		Unload: func(Unload) { count(true) },
		Stub:   func(stub Stub) { count(len(stub.Name) <= maxNameBytes) },
	})
	<-agent.Done()
	agent.Close()
	if !sound || err != nil && strings.ContainsAny(err.Error(), "\x1b\n") {
		t.Fatalf("an event is unfit, or the error is: %q", err)
	}
	return events
}

func TestSoundMessagesArrive(t *testing.T) {
	if events := receiveAll(t, slices.Concat(soundEvents()...)); events != 5 {
		t.Errorf("%d events arrived, want 5", events)
	}
}

func FuzzAgentMessages(f *testing.F) {
	for _, event := range soundEvents() {
		f.Add(event)
	}
	f.Fuzz(func(t *testing.T, stream []byte) { receiveAll(t, stream) })
}

func TestDamagedMessagesDoNoHarm(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		stream := slices.Concat(rapid.SliceOfN(rapid.SampledFrom(soundEvents()), 1, 6).Draw(t, "events")...)
		for range rapid.IntRange(1, 3).Draw(t, "damage") {
			stream[rapid.IntRange(0, len(stream)-1).Draw(t, "place")] = rapid.Byte().Draw(t, "byte")
		}
		receiveAll(t, stream)
	})
}

func TestAnotherAgentIsRefused(t *testing.T) {
	if _, err := greet(t.Context(), mockAgent("other", nil), mockName, 21); err == nil {
		t.Error("the handshake passed")
	}
}

func FuzzAttachReply(f *testing.F) {
	for _, reply := range []string{"0\n0\n", "0\nreturn code: 4\n", "-1\nno\x1b[2J\nsuch", "0\nlib.so was not loaded", "", "101\n"} {
		f.Add([]byte(reply))
	}
	f.Fuzz(func(t *testing.T, reply []byte) {
		output, err := readReply(bytes.NewReader(reply))
		if err == nil {
			if "0\n"+output != string(reply) {
				t.Fatalf("took %q for a success", reply)
			}
			_, err = loadResult(output, nil)
		}
		if err != nil && strings.ContainsAny(err.Error(), "\x1b\n") {
			t.Fatalf("the error is %q", err)
		}
	})
}

type endless struct{}

func (endless) Read(into []byte) (int, error) { return len(into), nil }

func TestAnEndlessReplyIsCutOff(t *testing.T) {
	for _, start := range []string{"", "0\n"} {
		if _, err := readReply(io.MultiReader(strings.NewReader(start), endless{})); err == nil {
			t.Errorf("after %q: no error", start)
		}
	}
}
