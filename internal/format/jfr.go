package format

import (
	"bufio"
	"errors"
	"fmt"
	"io"

	"jtop/internal/format/jfr"
	"jtop/internal/format/limits"
	"jtop/internal/profile"
	"jtop/internal/profile/export"
)

// maxJFRBytes is higher than the other limits, since the events of a JFR file are never in memory together.
const maxJFRBytes = 16 << 30

func readJFR(open func() (io.Reader, error), size int64) (*profile.Recording, error) {
	if size > maxJFRBytes {
		return nil, limits.TooLarge(maxJFRBytes)
	}
	recording, err := jfr.Read(open, size)
	switch {
	case errors.Is(err, jfr.ErrLimit):
		return nil, fmt.Errorf("%w: split it with `jfr disassemble`", err)
	case err != nil && !errors.Is(err, jfr.ErrVersion):
		return nil, fmt.Errorf("it is a JFR file, but damaged or cut off (%w): copy it again, or make one with `jcmd PID JFR.dump`", err)
	}
	return recording, err
}

func writeJFR(out *bufio.Writer, r *profile.Recording, options export.Options) error {
	var parts []jfr.Part
	for _, query := range options.Queries(r) {
		parts = append(parts, jfr.Part{Query: query, Period: export.SamplePeriod(r, query)})
	}
	if err := jfr.Write(out, r.WithInlinedMarkers(), parts); err != nil {
		return fmt.Errorf("%w: use a shorter recording", err)
	}
	return nil
}
