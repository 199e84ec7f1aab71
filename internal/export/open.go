package export

import (
	"fmt"
	"os"

	"jtop/internal/profile"
)

// The limits on a file that jtop opens.
const (
	maxBytes   = 1 << 30 // packed and unpacked
	maxNames   = 4_000_000
	maxFrames  = 16_000_000
	maxNodes   = 100_000_000
	maxRows    = 32_000_000
	maxMoments = 100_000
)

const readableFormats = "jtop reads .jtop snapshots, pprof profiles and collapsed stacks"

var errTooLarge = fmt.Errorf("it is larger than the limit of %d GiB, packed or unpacked: use a shorter recording", maxBytes>>30)

// Open reads a file in any format that jtop knows, which it tells from the content.
func Open(path string) (*profile.Recording, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	recording, err := readSnapshot(file, info.Size())
	if err != nil {
		return nil, fmt.Errorf("cannot read %s: %w", path, err)
	}
	return recording, nil
}

func damaged(cause error) error {
	return fmt.Errorf("it is damaged or cut off (%w): copy or record it again", cause)
}

func checkLimit(count, limit uint, what string) error {
	if count > limit {
		return fmt.Errorf("it has more than the limit of %d %s: use a shorter recording", limit, what)
	}
	return nil
}
