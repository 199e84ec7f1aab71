package proc

import (
	"net"
	"os"
	"testing"
	"time"

	"pgregory.net/rapid"
)

func descriptorOf(t *testing.T, conn net.Conn) (fd int) {
	raw, err := conn.(*net.TCPConn).SyscallConn()
	if err == nil {
		err = raw.Control(func(descriptor uintptr) { fd = int(descriptor) })
	}
	if err != nil {
		t.Fatal(err)
	}
	return fd
}

func TestEndpointsTellWhoWaitsForWhom(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	client, err := net.Dial("tcp", listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	server, err := listener.Accept()
	if err != nil {
		t.Fatal(err)
	}
	defer server.Close()
	endpoints := (&Process{PID: os.Getpid()}).Endpoints()
	defer endpoints.Close()
	await := func(what string, conn net.Conn, holds func(Endpoint) bool) {
		t.Helper()
		for deadline := time.Now().Add(time.Minute); !holds(endpoints.Of(descriptorOf(t, conn))); time.Sleep(10 * time.Millisecond) {
			if time.Now().After(deadline) {
				t.Fatalf("%s: %+v", what, endpoints.Of(descriptorOf(t, conn)))
			}
		}
	}

	_, _ = client.Write([]byte("question"))
	await("a client that has asked", client, func(e Endpoint) bool {
		return e.Name == listener.Addr().String() && e.Asked && !e.Inbound && e.Quiet > 50*time.Millisecond
	})
	await("its server", server, func(e Endpoint) bool { return e.Name == client.LocalAddr().String() && e.Inbound && !e.Asked })
	_, _ = server.Write([]byte("answer"))
	await("a client that has its answer", client, func(e Endpoint) bool { return e.TCP && !e.Asked && !e.Ended })
	_ = server.(*net.TCPConn).CloseWrite()
	await("a client whose server has gone", client, func(e Endpoint) bool { return e.Ended })

	file, err := os.Create(t.TempDir() + "/a b")
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	if got := endpoints.Of(int(file.Fd())); got != (Endpoint{Name: file.Name()}) {
		t.Errorf("a file is %+v", got)
	}
}

func TestAnyMessageOnASocketCanBeRead(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		message := rapid.SliceOfN(rapid.SampledFrom([]byte{0, 2, 4, 5, 164, 255}), diagMessageBytes, 300).Draw(t, "message")
		if socket := parseSocket(message); !socket.peer.IsValid() {
			t.Fatalf("no peer in %+v", socket)
		}
	})
}
