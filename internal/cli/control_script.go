package cli

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"jtop/internal/control"
	"jtop/internal/monitor/commands/command"
	"jtop/internal/text"
)

// runScript runs the commands on standard input. A script ends at its first failure, since the next line may
// reset what was not saved; a person or a program that reads the answers can go on.
func (j *ctlJob) runScript() error {
	if j.framed {
		// Keys meant for the program that drives jtop reach both, and it may yet want to dump in a shutdown hook.
		signal.Ignore(syscall.SIGINT, syscall.SIGHUP, syscall.SIGQUIT)
	}
	interactive := isTerminal(os.Stdin) && !j.framed
	for number := 1; ; number++ {
		if interactive {
			fmt.Fprint(j.cmd.ErrOrStderr(), "jtop> ")
		}
		line, err := j.input.next(j.cmd.Context())
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
		case j.framed:
			err = j.runFramed(line)
		default:
			err = j.runLine(line, j.cmd.OutOrStdout())
			if err != nil && interactive && !errors.Is(err, control.ErrEnded) {
				j.note(err.Error())
				continue
			}
		}
		if err != nil && (interactive || j.framed) {
			return err
		}
		if err != nil {
			return fmt.Errorf("line %d: %w", number, err)
		}
	}
}

func (j *ctlJob) runLine(line string, out io.Writer) error {
	words, err := command.Split(line)
	if len(words) == 0 {
		return err
	}
	return j.client.Run(j.cmd.Context(), words, out)
}

// runFramed answers every line, a blank one too.
func (j *ctlJob) runFramed(line string) error {
	var answer bytes.Buffer
	verdict := "ok"
	if err := j.runLine(line, &answer); errors.Is(err, control.ErrEnded) {
		return err
	} else if err != nil {
		verdict = "error"
		answer.WriteString(text.Clean(err.Error()))
	}
	_, err := fmt.Fprintf(j.cmd.OutOrStdout(), "%s %d\n%s", verdict, answer.Len(), answer.Bytes())
	return err
}

// inputLines reads lines no longer than its reader's buffer. After an error it is of no more use.
type inputLines struct{ reader *bufio.Reader }

// next gives up when the context ends, which a read of standard input cannot.
func (l *inputLines) next(ctx context.Context) (string, error) {
	var line []byte
	done := make(chan error, 1)
	go func() {
		var err error
		line, err = l.reader.ReadSlice('\n')
		done <- err
	}()
	select {
	case <-ctx.Done():
		return "", errors.New("interrupted")
	case err := <-done:
		switch {
		case errors.Is(err, bufio.ErrBufferFull):
			return "", command.ErrTooLong
		case len(line) > 0:
			return string(line), nil
		default:
			return "", err
		}
	}
}
