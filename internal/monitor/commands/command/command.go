// Package command is the language that drives a monitor. Keys, the dashboard's command line, `jtop ctl`
// and the Java library all speak it. The commands themselves are in the package commands.
package command

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"jtop/internal/format/files"
)

// Command is one verb.
type Command struct {
	Name    string
	Usage   string // its arguments for a reader, such as "[--all] FILE"
	Summary string
	Takes   Arguments

	Guest    bool // the JVM's own user may run it, as it writes no file and reaches nothing beyond that JVM
	Urgent   bool // it takes next to no memory or time, so it need not wait for a guest's other commands
	NeedsYes bool // it needs a yes
	OneOff   bool // it does all its work before it returns, and needs no history

	// Cost says in a sentence or two what the call would do to the JVM, or "" if nothing that matters.
	// A key shows it and asks; a subcommand prints it as a warning and goes on. It may be nil.
	Cost func(args []string) string
	// Run may take long. It must not be called on the dashboard's event loop.
	Run func(ctx context.Context, call *Call) error
}

// Arguments say what a command takes, for checking and for completion.
type Arguments struct {
	Words []string // that stand for themselves, such as --all or clear
	Names Kind     // what its other arguments name
}

// Kind is what an argument names. The zero kind allows no argument.
type Kind int

// The kinds. A command checks all but File itself.
const (
	File Kind = iota + 1 // at most one, which Call.Files writes
	Events
	Threads
	States
	Methods
	Other
)

// Synopsis returns the name with the arguments.
func (c *Command) Synopsis() string { return strings.TrimSpace(c.Name + " " + c.Usage) }

// Check refuses arguments that the command does not take.
func (c *Command) Check(args []string) error {
	if c.Takes.Names > File {
		return nil
	}
	takesFile := c.Takes.Names == File
	for _, arg := range args {
		if slices.Contains(c.Takes.Words, arg) {
			continue
		}
		if !takesFile || strings.HasPrefix(arg, "-") {
			return fmt.Errorf("%s does not take %q: the usage is `%s`", c.Name, arg, c.Synopsis())
		}
		takesFile = false
	}
	return nil
}

// Call is one use of a command.
type Call struct {
	Args     []string
	Out      io.Writer    // the answer, as plain text
	Progress func(string) // says how far a slow command is; never nil
	// Files are the caller's. Nil means that the caller is jtop's own user, at jtop's own terminal.
	Files Files
	// Guest means that the caller is the JVM's own user, who has fewer rights than jtop.
	Guest bool
}

// Files write with the rights of whoever gave a command, which may be fewer than jtop's.
type Files interface {
	// Check finds out, before there is anything to lose, whether a file can be saved at path.
	Check(path string, replace bool) (files.Room, error)
	// Save writes a file that only its owner may read: whole, or not at all.
	Save(path string, replace bool, write func(io.Writer) error) error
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
