// Package jvmattach speaks HotSpot's attach protocol, loads jtop's JVMTI agent through it, and is that
// agent's client. The JVM's owner is not trusted, and neither is anything that the JVM or the agent says.
package jvmattach

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"jtop/internal/hotspot"
	"jtop/internal/proc"
)

const (
	maxArgumentBytes = 1024 // HotSpot answers a longer one with silence
	maxReplyBytes    = 64 << 20
)

// Target is a JVM to attach to. Its methods are safe for concurrent use.
type Target struct {
	process *proc.Process
	vm      *hotspot.VM
}

// NewTarget does nothing to the JVM yet.
func NewTarget(process *proc.Process, vm *hotspot.VM) *Target {
	return &Target{process: process, vm: vm}
}

// Jcmd runs a diagnostic command such as "GC.run" and returns its output. It loads no agent. Some commands
// report a failure only in their output.
func (t *Target) Jcmd(ctx context.Context, command string) (string, error) {
	return t.request(ctx, "jcmd", [3]string{command})
}

// request uses version 1 of the protocol, which every JDK understands.
func (t *Target) request(ctx context.Context, operation string, arguments [3]string) (string, error) {
	for _, argument := range arguments {
		if len(argument) > maxArgumentBytes || strings.ContainsRune(argument, 0) {
			return "", fmt.Errorf("the JVM takes no command with a NUL or of more than %d bytes", maxArgumentBytes)
		}
	}
	conn, err := t.dialAttachSocket(ctx)
	if err != nil {
		return "", err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()

	var output string
	_, err = fmt.Fprintf(conn, "1\x00%s\x00%s\x00", operation, strings.Join(arguments[:], "\x00"))
	if err == nil {
		output, err = readReply(conn)
	}
	if err != nil && ctx.Err() != nil {
		return "", context.Cause(ctx)
	}
	return output, err
}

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
		return "", fmt.Errorf("the JVM refused: %s", quote(output.String()))
	}
	return output.String(), nil
}

// quote makes the start of a text from the target safe for a one-line message.
func quote(text string) string {
	line, _, _ := strings.Cut(strings.TrimSpace(text), "\n")
	return fmt.Sprintf("%.300q", line)
}
