package cli

import (
	"errors"

	"jtop/internal/analysis/verdict"
	"jtop/internal/format/hprof"
	"jtop/internal/profile"
)

// judge gives the verdict on what the arguments name. A heap dump has no recording.
func (q *question) judge(args []string, watch watcher) (*profile.Recording, verdict.Verdict, error) {
	if len(args) == 1 && hprof.IsDump(args[0]) {
		found, err := q.judgeDump(args)
		return nil, found, err
	}
	recording, err := q.recording(args, watch)
	if err != nil {
		return nil, verdict.Verdict{}, err
	}
	return recording, verdict.Over(recording), nil
}

func (q *question) judgeDump(args []string) (found verdict.Verdict, err error) {
	if err := q.checkTarget(args); err != nil {
		return found, err
	}
	if q.output.path != "" {
		return found, errors.New("-o saves a recording, and a heap dump has none: drop it, and redirect the answer")
	}
	dump, err := openDump(q.cmd, args[0])
	if err != nil {
		return found, err
	}
	defer dump.Close()
	var suspects []verdict.Suspect
	for _, s := range dump.Suspects {
		suspects = append(suspects, verdict.Suspect{Title: s.Title, Bytes: s.Retained, Path: s.Path})
	}
	return verdict.OfDump(suspects, dump.Alive.Bytes, dump.Notes), nil
}
