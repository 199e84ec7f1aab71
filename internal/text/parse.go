package text

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

var size = regexp.MustCompile(`^(\d+(?:\.\d+)?) ?(?:([kmgt])i?)?b?$`)

// ParseBytes reads a size as the JVM's flags spell it, or as Bytes does: 4096, 512k, 1.5 GiB.
func ParseBytes(s string) (int64, error) {
	if parts := size.FindStringSubmatch(strings.ToLower(s)); parts != nil {
		value, _ := strconv.ParseFloat(parts[1], 64)
		if parts[2] != "" {
			value *= float64(int64(1024) << (10 * strings.Index("kmgt", parts[2])))
		}
		if value < 1<<62 {
			return int64(value), nil
		}
	}
	return 0, fmt.Errorf("%q is not a size: write it like 4096, 512k or 2g", s)
}

// ParseDuration reads a length of time above zero, such as 30s or 1m30s. A bare number is seconds.
func ParseDuration(s string) (time.Duration, error) {
	d, err := time.ParseDuration(s)
	if err != nil {
		d, err = time.ParseDuration(s + "s")
	}
	if err != nil || d <= 0 {
		return 0, fmt.Errorf("%q is not a length of time: write it like 500ms, 30s or 5m", s)
	}
	return d, nil
}
