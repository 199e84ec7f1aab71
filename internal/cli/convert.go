package cli

import (
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"jtop/internal/profile"
	"jtop/internal/profile/history"
	"jtop/internal/text"
)

type convertFlags struct {
	output   *outputFlags
	event    string
	from, to string
}

func convertCommand() *cobra.Command {
	f := &convertFlags{}
	cmd := &cobra.Command{
		Use:   "convert FILE -o FILE",
		Short: "Turn a snapshot, a JFR file, a pprof profile or collapsed stacks into another format",
		Example: `  jtop convert shop.jtop -o cpu.html
  jtop convert shop.jtop -e alloc --from 1m --to 90s -o alloc.pb.gz
  jtop convert shop.jtop --format text -o -`,
		RunE: f.run,
	}
	f.output = declareOutput(cmd)
	cmd.Flags().StringVarP(&f.event, "event", "e", "", "the event to take, if the file has several")
	cmd.Flags().StringVar(&f.from, "from", "", "leave out what comes before this `time` into the recording, such as 90s")
	cmd.Flags().StringVar(&f.to, "to", "", "leave out what comes after this `time` into the recording")
	return cmd
}

func (f *convertFlags) run(cmd *cobra.Command, args []string) error {
	if len(args) != 1 || f.output.path == "" {
		return errors.New("name one file to read and one to write: jtop convert FILE -o FILE")
	}
	if err := f.output.prepare(); err != nil {
		return err
	}
	recording, err := openRecording(cmd, args[0])
	if err != nil {
		return err
	}
	if problem := recording.Status.Problem; problem != "" {
		notef(cmd, "%s", text.Clean(problem))
	}
	recording, err = f.trim(recording)
	if err != nil {
		return err
	}
	event, err := f.chooseEvent(cmd, recording)
	if err != nil {
		return err
	}
	f.output.oneEvent = f.event != ""
	return f.output.save(cmd, recording, recording.Whole(event))
}

// trim leaves out all that lies outside --from and --to.
func (f *convertFlags) trim(recording *profile.Recording) (*profile.Recording, error) {
	if f.from == "" && f.to == "" || len(recording.Moments) == 0 {
		return recording, nil
	}
	first, end := recording.Moments[0].Second, recording.End()
	bounds := []int{first, end}
	for i, flag := range []string{f.from, f.to} {
		if flag == "" || i == 0 && (flag == "0" || flag == "0s") {
			continue
		}
		offset, err := text.ParseDuration(flag)
		if err != nil {
			return nil, err
		}
		bounds[i] = first + int(offset.Seconds())
	}
	cut := history.Cut(recording, bounds[0], bounds[1])
	if cut == nil {
		return nil, fmt.Errorf("nothing lies between --from and --to: the recording lasts %ds", end-first)
	}
	return cut, nil
}

func (f *convertFlags) chooseEvent(cmd *cobra.Command, recording *profile.Recording) (event profile.Event, err error) {
	recorded := recording.RecordedEvents()
	if f.event != "" {
		err = event.UnmarshalText([]byte(f.event))
		if err == nil && !slices.Contains(recorded, event) {
			err = fmt.Errorf("the file has no %v samples: give -e one of %v", event, recorded)
		}
		return event, err
	}
	for _, event = range slices.Concat(recording.Status.Events, recorded) {
		if slices.Contains(recorded, event) {
			break
		}
	}
	if len(recorded) > 1 && !f.output.format.AllEvents {
		notef(cmd, "taking %v: -e picks another of %v", event, recorded)
	}
	return event, nil
}
