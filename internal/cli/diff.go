package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"jtop/internal/analysis/diff"
	"jtop/internal/analysis/waits"
	"jtop/internal/format/files"
	"jtop/internal/profile"
	"jtop/internal/profile/query"
	"jtop/internal/report"
)

type diffFlags struct {
	event, output, failOver string
	asJSON                  bool
}

func diffCommand() *cobra.Command {
	f := &diffFlags{}
	cmd := &cobra.Command{
		Use:   "diff BEFORE AFTER",
		Short: "Say which methods cost more or less in one recording than in another",
		Long: `Compare two recordings by their cost for each second, or for each request where both have requests.
Only changes that exceed the variation within the recordings are listed, each at the line of your code.`,
		Example: `  jtop diff release-a.jtop release-b.jtop
  jtop diff a.jfr b.jfr -e alloc -o diff.html
  jtop diff main.jtop branch.jtop --fail-over 10%`,
		RunE: f.run,
	}
	flags := cmd.Flags()
	flags.StringVarP(&f.event, "event", "e", "", "the event to compare, if the files have several")
	flags.BoolVar(&f.asJSON, "json", false, "print JSON, with every method")
	flags.StringVarP(&f.output, "output", "o", "", "also write a differential flame graph to this HTML `file`")
	flags.StringVar(&f.failOver, "fail-over", "", "exit with 3 if cost has risen significantly by more than this `share` of all, such as 10%")
	return cmd
}

func (f *diffFlags) run(cmd *cobra.Command, args []string) error {
	if len(args) != 2 {
		return errors.New("name two files: jtop diff BEFORE AFTER")
	}
	limit, err := f.limit()
	if err != nil {
		return err
	}
	if err := f.checkOutput(); err != nil {
		return err
	}
	before, err := openRecording(cmd, args[0])
	if err != nil {
		return err
	}
	after, err := openRecording(cmd, args[1])
	if err != nil {
		return err
	}
	eventBefore, eventAfter, err := f.chooseEvents(before, after)
	if err != nil {
		return err
	}
	// The same code must be the application's on both sides.
	after.Application = cmp.Or(after.Application, before.Application)
	before.Application = after.Application
	was, is := workingProfile(before, eventBefore), workingProfile(after, eventAfter)
	if was.Total == 0 {
		return fmt.Errorf("%s has no weight of %v to compare with: name another file, or another event with -e", args[0], eventBefore)
	}
	difference := &report.Difference{Comparison: diff.Compare(was, is, query.ToSite), Event: eventAfter, UnitBefore: was.Unit, UnitAfter: is.Unit}
	write := difference.WriteText
	if f.asJSON {
		write = difference.WriteJSON
	}
	if err := errors.Join(write(cmd.OutOrStdout()), f.save(cmd, difference, is, args)); err != nil {
		return err
	}
	if rise := difference.Rise(); rise > limit {
		notef(cmd, "%v has risen by %.1f%%, which is over %s", eventAfter, 100*rise, f.failOver)
		return ExitStatus(3)
	}
	return nil
}

func (f *diffFlags) limit() (share float64, err error) {
	if f.failOver == "" {
		return math.Inf(1), nil
	}
	percent, err := strconv.ParseFloat(strings.TrimSuffix(f.failOver, "%"), 64)
	if err != nil || !(percent >= 0) {
		return 0, fmt.Errorf("--fail-over takes a percentage such as 10%%, and not %q", f.failOver)
	}
	return percent / 100, nil
}

func (f *diffFlags) checkOutput() error {
	if f.output == "" {
		return nil
	}
	if extension := strings.ToLower(filepath.Ext(f.output)); extension != ".html" && extension != ".htm" {
		return fmt.Errorf("-o writes a flame graph, so its name must end in .html: for text or JSON, redirect the output to %q", f.output)
	}
	return files.CheckWritable(f.output)
}

func (f *diffFlags) save(cmd *cobra.Command, difference *report.Difference, after *query.Profile, paths []string) error {
	if f.output == "" {
		return nil
	}
	title := fmt.Sprintf("%v of %s against %s", difference.Event, filepath.Base(paths[1]), filepath.Base(paths[0]))
	_, err := files.Save(f.output, files.Options{}, func(to io.Writer) error { return difference.WriteHTML(to, title, after) })
	if err == nil {
		notef(cmd, "wrote %s", f.output)
	}
	return err
}

// chooseEvents takes the one that is asked for, or else the first that both recordings have.
func (f *diffFlags) chooseEvents(before, after *profile.Recording) (eventBefore, eventAfter profile.Event, err error) {
	inBefore, inAfter := before.RecordedEvents(), after.RecordedEvents()
	candidates := slices.Concat(inAfter, inBefore)
	if f.event != "" {
		candidates = make([]profile.Event, 1)
		if err := candidates[0].UnmarshalText([]byte(f.event)); err != nil {
			return 0, 0, err
		}
	}
	for _, event := range candidates {
		eventBefore, eventAfter = diff.Counterpart(before, event), diff.Counterpart(after, event)
		if slices.Contains(inBefore, eventBefore) && slices.Contains(inAfter, eventAfter) {
			return eventBefore, eventAfter, nil
		}
	}
	return 0, 0, fmt.Errorf("the files do not both have samples of %s: the first has %v, and the second %v; record both with the same -e",
		cmp.Or(f.event, "any one event"), inBefore, inAfter)
}

// workingProfile takes overloads together, as a release may change a method's parameters and other tools leave them out.
func workingProfile(r *profile.Recording, event profile.Event) *query.Profile {
	working, _ := waits.Working(r, r.Whole(event))
	return query.NewProfile(working, r.Whole(event), query.Shape{Grouping: query.ByName})
}
