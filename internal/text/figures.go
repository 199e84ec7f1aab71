package text

import (
	"fmt"
	"math"
	"strconv"
	"time"

	"jtop/internal/profile"
)

// Bytes formats a size with three figures: 512 B, 1.20 GiB, 310 MiB.
func Bytes(n int64) string {
	return scaled(n, 1024, " B", " KiB", " MiB", " GiB", " TiB", " PiB", " EiB")
}

// Count formats a number with three figures: 999, 1.20k, 31.0M.
func Count(n int64) string { return scaled(n, 1000, "", "k", "M", "G", "T", "P", "E") }

// Thousands formats a number in full: 41,000.
func Thousands(n int64) string {
	digits := strconv.FormatInt(n, 10)
	for at := len(digits) - 3; at > 0 && digits[at-1] != '-'; at -= 3 {
		digits = digits[:at] + "," + digits[at:]
	}
	return digits
}

// Duration formats a time with three figures up to a minute, and in two units above: 11.0 ms, 3h12m.
func Duration(d time.Duration) string {
	const day = 24 * time.Hour
	switch size := d.Abs(); {
	case size < time.Minute:
		return scaled(int64(d), 1000, " ns", " µs", " ms", " s")
	case d < 0:
		return "-" + Duration(size)
	case d < time.Hour:
		return fmt.Sprintf("%dm%02ds", d/time.Minute, d%time.Minute/time.Second)
	case d < day:
		return fmt.Sprintf("%dh%02dm", d/time.Hour, d%time.Hour/time.Minute)
	default:
		return fmt.Sprintf("%dd%02dh", d/day, d%day/time.Hour)
	}
}

// Weight formats the weight of samples in its unit.
func Weight(weight int64, unit profile.Unit) string {
	switch unit {
	case profile.Nanoseconds:
		return Duration(time.Duration(weight))
	case profile.Bytes:
		return Bytes(weight)
	default:
		return Count(weight)
	}
}

// Percent formats part's share of whole with one decimal and no sign: 31.2.
func Percent(part, whole int64) string {
	return strconv.FormatFloat(100*Share(part, whole), 'f', 1, 64)
}

// Share returns part divided by whole, or 0 if there is no whole.
func Share(part, whole int64) float64 {
	if whole == 0 {
		return 0
	}
	return float64(part) / float64(whole)
}

func scaled(n int64, step float64, units ...string) string {
	value, unit := float64(n), 0
	for math.Abs(value) >= 999.5 && unit < len(units)-1 {
		value /= step
		unit++
	}
	decimals := 0
	if size := math.Abs(value); unit > 0 && size < 9.995 {
		decimals = 2
	} else if unit > 0 && size < 99.95 {
		decimals = 1
	}
	return strconv.FormatFloat(value, 'f', decimals, 64) + units[unit]
}
