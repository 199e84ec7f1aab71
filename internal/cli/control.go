package cli

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"jtop/internal/control"
	"jtop/internal/jvm/discover"
	"jtop/internal/jvm/proc"
	"jtop/internal/monitor"
	"jtop/internal/monitor/commands"
	"jtop/internal/monitor/commands/command"
	"jtop/internal/text"
)

func controlCommands(target *targetFlags) []*cobra.Command {
	return []*cobra.Command{serveCommand(target), ctlCommand(target)}
}

func serveCommand(target *targetFlags) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "serve -p PID",
		Short: "Take commands for a JVM, without a dashboard",
		Long: `Watch a JVM and take commands from jtop ctl and from the Java library, until Ctrl-C or the JVM's exit.
It takes no samples until the command start. A dashboard takes the same commands.`,
		Example: `  sudo jtop serve -p 4242 &
  jtop ctl -p 4242 start cpu`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return serve(cmd, target) },
	}
	target.declareVirtualTime(cmd)
	return cmd
}

func serve(cmd *cobra.Command, target *targetFlags) error {
	m, err := target.open(monitor.AttachOnDemand)
	if err != nil {
		return err
	}
	defer m.Close()
	jvm := m.Recording().Target
	server, err := control.Listen(m)
	if errors.Is(err, control.ErrTaken) {
		return fmt.Errorf("%w: `jtop ctl -p %d status` talks to it", err, jvm.PID)
	}
	if err != nil {
		return err
	}
	if target.attach {
		warnOfAttach(cmd, m)
	}
	m.Run()
	notef(cmd, "serving %d %s at %s", jvm.PID, jvm.Name, control.SocketPath(jvm.PID))
	server.Serve(cmd.Context())
	if cmd.Context().Err() == nil {
		noteDeath(cmd, m.Recording())
	}
	return nil
}

// ctlJob is one run of `jtop ctl`.
type ctlJob struct {
	cmd    *cobra.Command
	target *targetFlags
	yes    bool
	framed bool

	input  *inputLines
	client *control.Client
}

func ctlCommand(target *targetFlags) *cobra.Command {
	job := &ctlJob{target: target}
	job.cmd = &cobra.Command{
		Use:   "ctl -p PID COMMAND [ARGUMENT...]",
		Short: "Send a command to the jtop that watches a JVM",
		Long: `Send a command to the dashboard or the jtop serve that watches a JVM. The command help lists the others.
With - for COMMAND, it reads one command a line, and watches the JVM itself if no other jtop does.`,
		Example: `  jtop ctl -p 4242 start cpu 1ms --reset
  jtop ctl -p 4242 samples 10
  jtop ctl -p 4242 dump cpu.html
  (echo start; sleep 10; echo dump cpu.html) | sudo jtop ctl -p 4242 -`,
		RunE: func(_ *cobra.Command, words []string) error { return job.run(words) },
	}
	flags := job.cmd.Flags()
	flags.SetInterspersed(false) // what follows the command's name is the command's
	flags.BoolVar(&job.yes, "yes", false, "do not ask before exit and suspend")
	flags.BoolVar(&job.framed, "framed", false, "with -, put \"ok BYTES\" or \"error BYTES\" on a line before each answer")
	return job.cmd
}

func (j *ctlJob) run(words []string) (err error) {
	if len(words) == 1 { // a whole command may come in quotes
		words, err = command.Split(words[0])
		if err != nil {
			return err
		}
	}
	switch {
	case j.target.process == "":
		return errors.New("no JVM is named: put -p PID before the command; `jtop list` shows the running ones")
	case len(words) == 0:
		return fmt.Errorf("no command is given: `jtop ctl -p %s help` lists them", j.target.process)
	case words[0] == "-" && len(words) > 1:
		return fmt.Errorf("%q follows -: put flags before it, and commands on standard input", words[1])
	}
	disconnect, err := j.connect(words[0])
	if err != nil {
		return err
	}
	defer disconnect()
	j.input = &inputLines{reader: bufio.NewReaderSize(os.Stdin, 2*command.MaxLineBytes)}
	j.client.Binary = !j.framed && !isTerminal(os.Stdout)
	if j.yes || isTerminal(os.Stdin) {
		j.client.Agree = j.agree
	}
	if words[0] == "-" {
		return j.runScript()
	}
	return j.client.Run(j.cmd.Context(), words, j.cmd.OutOrStdout())
}

// connect finds the jtop that serves the JVM, or else watches the JVM itself if the command has a use for that.
func (j *ctlJob) connect(name string) (disconnect func(), err error) {
	pid, err := discover.Resolve(j.target.process)
	if err != nil {
		return nil, err
	}
	j.target.process = strconv.Itoa(pid)
	j.client, err = control.Dial(pid)
	switch {
	case err == nil:
		j.client.Note = j.note
		if err := j.passFlags(); err != nil {
			j.client.Close()
			return nil, err
		}
		return j.client.Close, nil
	case !errors.Is(err, control.ErrNotServed):
		return nil, err
	case name == "-", isOneOff(name):
		return j.watch()
	}
	process, err := proc.Open(pid)
	if err != nil {
		return nil, err
	}
	process.Close()
	return nil, fmt.Errorf("no jtop serves process %d: run `sudo jtop serve -p %[1]d`, or its dashboard, first; for your own JVM, leave out sudo", pid)
}

// passFlags gives the flags that go with every command to a jtop that is running already.
func (j *ctlJob) passFlags() (err error) {
	if j.target.readOnly {
		return errors.New("--read-only cannot bind the jtop that serves this JVM: give it to that one")
	}
	var unwanted strings.Builder
	if j.target.attach {
		err = j.client.Run(j.cmd.Context(), []string{"attach"}, &unwanted)
	}
	if err == nil && j.cmd.Flags().Changed("depth") {
		err = j.client.Run(j.cmd.Context(), []string{"depth", strconv.Itoa(j.target.depth)}, &unwanted)
	}
	return err
}

func (j *ctlJob) watch() (disconnect func(), err error) {
	m, err := j.target.open(monitor.AttachOnDemand)
	if err != nil {
		return nil, err
	}
	if j.target.attach {
		warnOfAttach(j.cmd, m)
	}
	m.Run()
	j.client, err = control.Direct(m)
	if err != nil {
		m.Close()
		return nil, err
	}
	j.client.Note = j.note
	return func() {
		j.client.Close()
		m.Close()
	}, nil
}

func (j *ctlJob) note(line string) { notef(j.cmd, "%s", line) }

func (j *ctlJob) agree(question string) bool {
	if j.yes {
		return true
	}
	fmt.Fprint(j.cmd.ErrOrStderr(), text.Clean(question), " Go on? [y/N] ")
	line, _ := j.input.next(j.cmd.Context())
	answer := strings.ToLower(strings.TrimSpace(line))
	return answer == "y" || answer == "yes"
}

func isOneOff(name string) bool {
	verb := commands.Catalogue().Find(name)
	return verb != nil && verb.OneOff
}
