package jvmattach

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
)

const (
	maxArgumentBytes = 1024 // HotSpot answers a longer one with silence
	maxReplyBytes    = 64 << 20
)

// errRefused means that the JVM took the request, and answered that it failed.
var errRefused = errors.New("the JVM refused")

// Jcmd runs a diagnostic command such as "GC.run" and returns its output. It loads no agent. Some commands
// report a failure only in their output.
func (t *Target) Jcmd(ctx context.Context, command string) (string, error) {
	if err := checkArguments(command); err != nil {
		return "", err
	}
	operation, err := t.jcmdOperation(ctx)
	if err != nil {
		return "", err
	}
	return t.request(ctx, readReplyApart, operation, command)
}

// jcmdOperation turns streaming off where the JVM has it, which is from JDK 25. A streamed answer is written from
// inside the command's safepoint, so the whole JVM would wait for a slow reader.
func (t *Target) jcmdOperation(ctx context.Context) (string, error) {
	if known := t.jcmd.Load(); known != nil {
		return *known, nil
	}
	options, err := t.request(ctx, readShortReply, "getversion", "options")
	if err != nil && !errors.Is(err, errRefused) { // as an older JVM does
		return "", err
	}
	operation := "jcmd"
	if strings.Contains(options, "streaming") {
		operation += " streaming=0"
	}
	t.jcmd.Store(&operation)
	return operation, nil
}

func checkArguments(arguments ...string) error {
	for _, argument := range arguments {
		if len(argument) > maxArgumentBytes || strings.ContainsRune(argument, 0) {
			return fmt.Errorf("the JVM takes no command with a NUL or of more than %d bytes", maxArgumentBytes)
		}
	}
	return nil
}

// A replyReader takes the JVM's answer from a connection.
type replyReader func(context.Context, *net.UnixConn) (string, error)

// request uses version 1 of the protocol, which every JDK understands, and which has room for three arguments.
func (t *Target) request(ctx context.Context, read replyReader, operation string, arguments ...string) (string, error) {
	if err := checkArguments(arguments...); err != nil {
		return "", err
	}
	var three [3]string
	copy(three[:], arguments)
	conn, err := t.dialAttachSocket(ctx)
	if err != nil {
		return "", err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()

	var output string
	_, err = fmt.Fprintf(conn, "1\x00%s\x00%s\x00", operation, strings.Join(three[:], "\x00"))
	if err == nil {
		output, err = read(ctx, conn)
	}
	if err != nil && ctx.Err() != nil {
		return "", context.Cause(ctx)
	}
	return output, err
}

// readShortReply is for an answer of a few lines. That fits into the socket, so the JVM never waits to send it.
func readShortReply(_ context.Context, conn *net.UnixConn) (string, error) { return readReply(conn) }

func readReply(from io.Reader) (string, error) {
	reply := bufio.NewReader(from)
	code, err := reply.ReadSlice('\n')
	if err != nil {
		return "", fmt.Errorf("the JVM gave no answer on its attach socket: %w", err)
	}
	succeeded := string(code) == "0\n"
	var output strings.Builder
	if _, err := io.Copy(&output, io.LimitReader(reply, maxReplyBytes+1)); err != nil {
		return "", fmt.Errorf("read the JVM's answer: %w", err)
	}
	if output.Len() > maxReplyBytes {
		return "", errors.New("the JVM's answer is longer than 64 MiB")
	}
	if !succeeded {
		return "", fmt.Errorf("%w: %s", errRefused, quote(output.String()))
	}
	return output.String(), nil
}

// quote makes the start of a text from the target safe for a one-line message.
func quote(text string) string {
	line, _, _ := strings.Cut(strings.TrimSpace(text), "\n")
	return fmt.Sprintf("%.300q", line)
}
