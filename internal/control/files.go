package control

import (
	"context"
	"encoding/json"
	"errors"
	"io"

	"jtop/internal/format/files"
)

// A jtop that runs as root opens no path for a client. It sends the bytes, and the client writes them.

type fileRequest struct {
	Path    []byte // not a string, as a path need not be UTF-8
	Replace bool
}

type fileReply struct {
	Room    files.Room
	Failure string
}

// clientFiles are the files of a session's client, for the length of one command.
type clientFiles struct {
	ctx     context.Context
	session *session
}

func (f *clientFiles) Check(path string, replace bool) (files.Room, error) {
	if err := sendJSON(f.session.conn, kindCheck, fileRequest{[]byte(path), replace}); err != nil {
		return files.Room{}, err
	}
	return f.awaitReply()
}

func (f *clientFiles) Save(path string, replace bool, write func(io.Writer) error) error {
	conn := f.session.conn
	if err := sendJSON(conn, kindSave, fileRequest{[]byte(path), replace}); err != nil {
		return err
	}
	var failure []byte
	if err := write(dataWriter{conn}); err != nil {
		failure = []byte(err.Error())
	}
	if err := send(conn, kindSaved, failure); err != nil {
		return err
	}
	_, err := f.awaitReply()
	return err
}

func (f *clientFiles) awaitReply() (files.Room, error) {
	select {
	case reply := <-f.session.replies:
		if reply.Failure != "" {
			return files.Room{}, errors.New(reply.Failure)
		}
		return reply.Room, nil
	case <-f.ctx.Done():
		return files.Room{}, context.Cause(f.ctx)
	}
}

func sendJSON(w io.Writer, k kind, value any) error {
	body, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return send(w, k, body)
}

// serveFile does what the server asks of a file, and replies. It fails only if the connection does.
func (c *Client) serveFile(k kind, body []byte) error {
	var file fileRequest
	if json.Unmarshal(body, &file) != nil {
		return errProtocol
	}
	var reply fileReply
	var failure error
	if k == kindCheck {
		reply.Room, failure = files.Own{}.Check(string(file.Path), file.Replace)
	} else {
		incoming := &incomingFile{client: c}
		failure = files.Own{}.Save(string(file.Path), file.Replace, incoming.copyTo)
		_ = incoming.copyTo(io.Discard) // the rest of a file that could not be written
	}
	if failure != nil {
		reply.Failure = failure.Error()
	}
	if sendJSON(c.conn, kindFileReply, reply) != nil {
		return ErrEnded
	}
	return nil
}

// incomingFile is the data that follows kindSave.
type incomingFile struct {
	client *Client
	ended  bool
}

func (f *incomingFile) copyTo(file io.Writer) error {
	for !f.ended {
		k, body, err := receive(f.client.conn)
		f.ended = err != nil || k != kindData && k != kindNote
		switch {
		case err != nil:
			return ErrEnded
		case k == kindNote:
			f.client.Note(string(body))
		case k == kindData:
			if _, err := file.Write(body); err != nil {
				return err
			}
		case k != kindSaved:
			return errProtocol
		case len(body) > 0:
			return errors.New(string(body))
		}
	}
	return nil
}
