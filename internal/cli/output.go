package cli

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"jtop/internal/format"
	"jtop/internal/format/files"
	"jtop/internal/profile"
	"jtop/internal/profile/export"
)

// outputFlags say where a recording goes, and in what form.
type outputFlags struct {
	path       string // "" for a new name, "-" for standard output
	formatName string
	threads    bool
	signatures bool
	ownCode    bool
	oneEvent   bool
	format     *format.Format // set by prepare
}

func declareOutput(cmd *cobra.Command) *outputFlags {
	var names, extensions []string
	for _, kind := range format.Formats {
		names, extensions = append(names, kind.Name), append(extensions, kind.Extensions[0])
	}
	f, flags := &outputFlags{}, cmd.Flags()
	flags.StringVarP(&f.path, "output", "o", "", "the `file` to write, or - for standard output: "+strings.Join(extensions, " "))
	flags.StringVar(&f.formatName, "format", "", "the format, whatever the file's extension: "+strings.Join(names, ", "))
	flags.BoolVar(&f.threads, "threads", false, "begin each stack with its thread")
	flags.BoolVar(&f.signatures, "signatures", false, "name Java methods with their parameters, which keeps overloads apart")
	flags.BoolVar(&f.ownCode, "own-code", false, "keep only the application's frames, so that a library's time counts for the line that called it")
	return f
}

// prepare finds what is wrong with the output before there is anything to lose.
func (f *outputFlags) prepare() (err error) {
	switch {
	case f.formatName != "":
		f.format, err = format.Named(f.formatName)
	case f.path == "":
		f.format = format.Snapshot
	case f.path == "-":
		f.format = format.Collapsed
	default:
		f.format, err = format.Of(f.path)
	}
	switch {
	case err != nil:
		return err
	case f.path == "":
		return files.CheckWritable("jtop-PID-TIME" + f.format.Extensions[0])
	case f.path != "-":
		return files.CheckWritable(f.path)
	case f.format.Binary && isTerminal(os.Stdout):
		return errors.New("that format is not text: redirect the output, or name a file with -o")
	}
	return nil
}

// save writes the recording, and says where.
func (f *outputFlags) save(cmd *cobra.Command, recording *profile.Recording, query profile.Query) (err error) {
	options, path := export.Options{Query: query, Threads: f.threads, Signatures: f.signatures, OwnCode: f.ownCode, OneEvent: f.oneEvent}, f.path
	switch path {
	case "-":
		if err := f.format.Write(cmd.OutOrStdout(), recording, options); err != nil {
			return fmt.Errorf("cannot write to standard output: %w", err)
		}
		return nil
	case "":
		path, err = f.format.SaveNew(".", recording, options)
	default:
		err = f.format.Save(path, recording, options)
	}
	if err == nil {
		notef(cmd, "wrote %s", path)
	}
	return err
}
