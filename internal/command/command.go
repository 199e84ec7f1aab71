// Package command is the language that drives a monitor. Keys, the dashboard's command line, `jtop ctl`
// and the Java library all speak it.
package command

import (
	"context"
	"fmt"
	"io"
	"strings"
)

// Command is one verb.
type Command struct {
	Name    string
	Usage   string // its arguments, such as "[--all] FILE"
	Summary string
	// Cost says in a sentence or two what the call would do to the JVM, or "" if nothing that matters.
	// A key shows it and asks; a subcommand prints it as a warning and goes on. It may be nil.
	Cost func(args []string) string
	// Run may take long. It must not be called on the dashboard's event loop.
	Run func(ctx context.Context, call *Call) error
}

// Synopsis returns the name with the arguments.
func (c *Command) Synopsis() string { return strings.TrimSpace(c.Name + " " + c.Usage) }

// Call is one use of a command.
type Call struct {
	Args     []string
	Out      io.Writer    // the answer, as plain text
	Progress func(string) // says how far a slow command is; never nil
	// Guest means that the caller is the JVM's own user, who has fewer rights than jtop.
	Guest bool
}

// Set is the commands that a source understands.
type Set []Command

// Find returns the command with the given name, or nil.
func (s Set) Find(name string) *Command {
	for i := range s {
		if s[i].Name == name {
			return &s[i]
		}
	}
	return nil
}

// Need is Find for a name that a user has typed.
func (s Set) Need(name string) (*Command, error) {
	if found := s.Find(name); found != nil {
		return found, nil
	}
	return nil, fmt.Errorf("there is no command %q: `help` lists them", name)
}
