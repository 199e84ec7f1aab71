package secret

import (
	"regexp"
	"slices"
	"strings"
)

var (
	urlUser = regexp.MustCompile(`(://|(?i:jdbc:oracle:\w+:))\S*@`)
	// The kernel cuts a thread's name at 15 bytes, which can be before the @.
	cutURLUser = regexp.MustCompile(`(://)[^/\s:\[]*:\d*[^\d/\s:,;)\]'"][^/\s]*$`)
	// Servers put a request's path in its thread's name, with no scheme before it.
	urlQuery  = regexp.MustCompile(`(/[^\s?;]*)(?:\?\S*|;[\w.-]+=\S*)`)
	valueName = regexp.MustCompile(`[\w.-]+[=:]`)
	// A few digits are a port, or the thread's place in its pool.
	isNumber = regexp.MustCompile(`^\d{1,5}($|[-/\])])`)
)

// tokenStarts has a part of each form in tokens.
var tokenStarts = []string{"Bearer", "Basic", "eyJ", "AKIA", "ASIA", "ghp_", "gho_", "ghu_", "ghs_", "ghr_", "xox", "sk_", "sk-", "-----"}

// Name returns a thread's name without the user and the query of any URL in it, and with other secrets masked.
func Name(name string) string {
	if !strings.ContainsAny(name, "=:/") && !slices.ContainsFunc(tokenStarts, func(start string) bool { return strings.Contains(name, start) }) {
		return name // most names, of which a program with virtual threads has millions
	}
	// The user goes first, since a password may hold a question mark.
	for _, part := range []*regexp.Regexp{urlUser, urlQuery, cutURLUser} {
		name = part.ReplaceAllString(name, "$1")
	}
	words := strings.Split(maskKnownForms(name), " ")
	for i, word := range words {
		if i > 0 && strings.HasSuffix(words[i-1], ":") && IsName(words[i-1]) && !isNumber.MatchString(word) {
			words[i] = Mask
		}
		for _, key := range valueName.FindAllStringIndex(words[i], -1) {
			if value := words[i][key[1]:]; value != "" && IsName(words[i][key[0]:key[1]-1]) && !isNumber.MatchString(value) {
				words[i] = words[i][:key[1]] + Mask
				break
			}
		}
	}
	return strings.Join(words, " ")
}
