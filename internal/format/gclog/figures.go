package gclog

import (
	"bytes"
	"math"
	"time"
)

// The figures are read by hand, as a log has millions. Each function returns a length of 0 for what is none.

func isDigit(b byte) bool { return '0' <= b && b <= '9' }

func integer(text []byte) (value int64, length int) {
	for ; length < len(text) && isDigit(text[length]); length++ {
		if value > math.MaxInt64/20 {
			return 0, 0
		}
		value = 10*value + int64(text[length]-'0')
	}
	return value, length
}

// decimal reads a number of some unit. Some locales write a comma.
func decimal(text []byte, unit int64) (value int64, length int) {
	value, length = integer(text)
	if length == 0 || value >= math.MaxInt64/2/unit {
		return 0, 0
	}
	value *= unit
	if length+1 < len(text) && (text[length] == '.' || text[length] == ',') && isDigit(text[length+1]) {
		for length++; length < len(text) && isDigit(text[length]); length++ {
			unit /= 10
			value += unit * int64(text[length]-'0')
		}
	}
	return value, length
}

const largestSize = 1 << 46

// size reads 24.5M.
func size(text []byte) (value int64, length int) {
	for length < len(text) && (isDigit(text[length]) || text[length] == '.' || text[length] == ',') {
		length++
	}
	if length == len(text) {
		return 0, 0
	}
	power := bytes.IndexByte([]byte("BKMGT"), text[length])
	value, digits := decimal(text, 1<<(10*max(power, 0)))
	if power < 0 || digits == 0 || digits < length || value > largestSize {
		return 0, 0
	}
	return value, length + 1
}

// duration reads all of 0.155s, 9.476ms or 120ns.
func duration(word []byte) (time.Duration, bool) {
	number, ok := bytes.CutSuffix(word, []byte("s"))
	unit := time.Second
	if last := len(number) - 1; last > 0 && number[last] == 'm' {
		number, unit = number[:last], time.Millisecond
	} else if last > 0 && number[last] == 'n' {
		number, unit = number[:last], time.Nanosecond
	}
	value, length := decimal(number, int64(unit))
	return time.Duration(value), ok && length > 0 && length == len(number)
}

func lastDuration(line []byte) (time.Duration, bool) {
	took, ok := duration(line[bytes.LastIndexByte(line, ' ')+1:])
	return took, ok && took < longestLog
}

// sizes are those of the whole heap.
type sizes struct {
	before, after, committed int64
	sized                    bool
}

// cutSizes reads the first of 15M->9M(64M), 15M(64M)->9M(64M) or ZGC's 15M(23%)->9M(14%), and returns what precedes it.
func cutSizes(text []byte) (s sizes, words []byte) {
	left, right, found := bytes.Cut(text, []byte("->"))
	if !found {
		return s, nil
	}
	start := bytes.LastIndexAny(left, " -") + 1
	before, first := size(left[start:])
	after, second := size(right)
	if first == 0 || second == 0 {
		return s, nil
	}
	s = sizes{before: before, after: after, sized: true}
	if begins(right[second:], "(") {
		s.committed, _ = size(right[second+1:])
	}
	return s, left[:start]
}

const dateLength = len("2026-05-04T10:00:00.123+0200")

// date returns nanoseconds since 1970. It parses each minute once.
func (c *clock) date(word []byte) (int64, bool) {
	const seconds, zone = len("2026-05-04T10:00:"), dateLength - len("+0200")
	if len(word) != dateLength || word[10] != 'T' {
		return 0, false
	}
	if string(word[:seconds]) != c.minuteText || string(word[zone:]) != c.zoneText {
		minute, err := time.Parse("2006-01-02T15:04:-0700", string(word[:seconds])+string(word[zone:]))
		if err != nil || minute.Year() < 1990 || minute.Year() > 2200 {
			return 0, false
		}
		c.minute, c.minuteText, c.zoneText = minute, string(word[:seconds]), string(word[zone:])
	}
	within, length := decimal(word[seconds:zone], int64(time.Second))
	return c.minute.UnixNano() + within, length == zone-seconds
}
