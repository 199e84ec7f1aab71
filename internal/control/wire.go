// Package control carries commands to a monitor over a Unix socket, and decides who may run which.
package control

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"jtop/internal/monitor/commands/command"
)

// A message is its kind, its length in four bytes, and that many bytes.
type kind byte

// The server greets or fails. From then on, it answers each request with notes and data, and then done, a failure or a question.
const (
	kindGreeting kind = iota + 1
	kindRequest
	kindNote
	kindData
	kindDone
	kindFailure
	kindQuestion

	// Before its answer, the server can have the client check a path or save a file. The file's data follows
	// kindSave, up to kindSaved. The client answers kindCheck and kindSaved with a reply.
	kindCheck
	kindSave
	kindSaved
	kindFileReply
)

const (
	greeting        = "jtop control 1"
	headerBytes     = 5
	maxMessageBytes = 4 * command.MaxLineBytes // a command and the path of a folder fit
)

var errProtocol = errors.New("the other jtop speaks another protocol: use one version of jtop for both")

func send(w io.Writer, k kind, body []byte) error {
	body = body[:min(len(body), maxMessageBytes)]
	_, err := w.Write(append(binary.BigEndian.AppendUint32([]byte{byte(k)}, uint32(len(body))), body...))
	return err
}

func receive(r io.Reader) (kind, []byte, error) {
	var header [headerBytes]byte
	if _, err := io.ReadFull(r, header[:]); err != nil {
		return 0, nil, err
	}
	length := binary.BigEndian.Uint32(header[1:])
	if length > maxMessageBytes {
		return 0, nil, errProtocol
	}
	body := make([]byte, length)
	_, err := io.ReadFull(r, body)
	return kind(header[0]), body, err
}

// dataWriter sends what is written to it as data.
type dataWriter struct{ to io.Writer }

func (w dataWriter) Write(data []byte) (written int, err error) {
	for chunk := range slices.Chunk(data, maxMessageBytes) {
		if err := send(w.to, kindData, chunk); err != nil {
			return written, err
		}
		written += len(chunk)
	}
	return written, nil
}

// request is a command, and the folder that its paths are relative to.
type request struct {
	folder string
	words  []string // at least one
}

func (r request) encode() ([]byte, error) {
	line := strings.Join(r.words, " ")
	switch {
	case len(line) > command.MaxLineBytes:
		return nil, command.ErrTooLong
	case strings.Contains(line, "\x00"):
		return nil, fmt.Errorf("the command %.40q holds a NUL byte: save the script as UTF-8", line)
	}
	return []byte(r.folder + "\x00" + strings.Join(r.words, "\x00")), nil
}

func parseRequest(k kind, body []byte) (request, error) {
	folder, words, found := strings.Cut(string(body), "\x00")
	if k != kindRequest || !found || len(words) > command.MaxLineBytes {
		return request{}, errProtocol
	}
	return request{folder: folder, words: strings.Split(words, "\x00")}, nil
}
