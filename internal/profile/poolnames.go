package profile

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"jtop/internal/known"
)

// PoolName returns the pattern that a thread shares with the others of its pool: its name with a star for
// the last number, and for each earlier one that stands alone, as in pool-*-thread-*. A name without a number is
// its own pool.
func PoolName(name string) string {
	stem, ending, numbered := cutNumber(name)
	if !numbered {
		return name
	}
	// The port of a Tomcat connector tells one pool from another.
	if !known.HasAnyPrefix(stem, []string{"http-", "https-", "ajp-"}) {
		stem = starNumbers(stem)
	}
	return stem + "*" + ending
}

// starNumbers leaves the numbers that are part of a word, as in s3 and log4j.
func starNumbers(name string) string {
	var starred strings.Builder
	for {
		start := strings.IndexFunc(name, isDigit)
		if start < 0 {
			return starred.String() + name
		}
		rest := strings.TrimLeftFunc(name[start:], isDigit)
		before, _ := utf8.DecodeLastRuneInString(name[:start])
		after, _ := utf8.DecodeRuneInString(rest)
		if unicode.IsLetter(before) || unicode.IsLetter(after) {
			starred.WriteString(name[:len(name)-len(rest)])
		} else {
			starred.WriteString(name[:start] + "*")
		}
		name = rest
	}
}

func isDigit(r rune) bool { return '0' <= r && r <= '9' }

// GroupName is the name that the workers of one executor share. Unlike PoolName, it tells pool-1 from pool-2.
func GroupName(thread string) string {
	stem, ending, numbered := cutNumber(thread)
	if !numbered {
		return thread
	}
	return stem + "*" + ending
}

// cutNumber cuts a thread's name around its last number.
func cutNumber(name string) (stem, ending string, numbered bool) {
	end := len(name)
	for end > 0 && !isDigit(rune(name[end-1])) {
		end--
	}
	start := end
	for start > 0 && isDigit(rune(name[start-1])) {
		start--
	}
	// The 1 of "G1 Service" numbers nothing.
	return name[:start], name[end:], end > 0 && (start != 1 || end == len(name))
}

// ForSiblings speeds up PoolName or GroupName for a list of threads, in which most differ from the one before
// only in their number. The result is not safe for concurrent use.
func ForSiblings(nameOf func(thread string) string) func(thread string) string {
	var lastStem, lastEnding, last string
	return func(thread string) string {
		stem, ending, numbered := cutNumber(thread)
		if !numbered {
			return thread
		}
		if last == "" || stem != lastStem || ending != lastEnding {
			lastStem, lastEnding, last = stem, ending, nameOf(thread)
		}
		return last
	}
}
