package cli

import (
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"jtop/internal/format"
	"jtop/internal/format/foreign"
	"jtop/internal/profile"
)

// appFlag holds the packages and classes that --app names.
type appFlag []string

func (f *appFlag) String() string { return strings.Join(*f, ",") }

func (f *appFlag) Type() string { return "package" }

func (f *appFlag) Set(value string) error {
	names := new(profile.Application).Choosing(strings.Split(value, ",")).Chosen
	for _, name := range names {
		if name == "" || strings.ContainsAny(name, "* ") || name[0] == '.' || name[0] == '-' {
			return errors.New("name a package or a class, such as com.acme")
		}
	}
	*f = append(*f, names...)
	return nil
}

// openRecording reads a file, or the files of one log, and gives it the application that --app names.
func openRecording(cmd *cobra.Command, paths ...string) (*profile.Recording, error) {
	if len(paths) == 1 && foreign.IsCore(paths[0]) {
		return recordingOfCore(cmd, paths[0])
	}
	recording, err := format.Open(paths...)
	names := *cmd.Flag("app").Value.(*appFlag)
	if err != nil || len(names) == 0 {
		return recording, err
	}
	recording = recording.WithApplication(names)
	if mismatch := recording.Application.Mismatch(recording.Methods); mismatch != "" {
		notef(cmd, "%s", mismatch)
	}
	return recording, nil
}
