// Package secret masks what looks like a password, key or token in a JVM's arguments and properties.
// It errs on the side of masking.
package secret

import (
	"regexp"
	"strings"
)

// Mask stands for a secret.
const Mask = "****"

// A name is secret if it holds one of the long words, or one of the short ones as a word of its own.
var (
	longWords  = regexp.MustCompile(`(?i)passw|passphrase|secret|token|credential|authorization|cookie|(api|access|account|private|license|signing|encryption|master)[-_.]?key|(store|key)pass`)
	shortWords = regexp.MustCompile(`(^|[^A-Za-z])(?i:pass|pwd|pw|key|auth|sig|pin|salt|dsn)($|[^a-z])|[a-z](Pass|Pwd|Key|Auth)($|[^a-z])`)
)

// IsName reports whether a name suggests that its value is a secret.
func IsName(name string) bool {
	return longWords.MatchString(name) || shortWords.MatchString(strings.ReplaceAll(name, "keyStore", ""))
}

var (
	// user:password@ in a URL, user/password@ in Oracle's, and tokens that announce themselves.
	credentials = regexp.MustCompile(`(://[^/\s:@]*:|(?i:jdbc:oracle:\w+:)[^/\s@]+/)\S*@`)
	tokens      = regexp.MustCompile(`\b(?:(?:Bearer|Basic) \S{8,}|eyJ[\w-]{8,}\.[\w.-]+|A[KS]IA[0-9A-Z]{16}|gh[pousr]_\w{20,}|xox[a-z]-[\w-]+|sk[-_][\w-]{20,})|(?s:-----BEGIN [A-Z ]*PRIVATE KEY.*)`)
	// name=, name: and "name":, or an option that a space follows.
	assignment = regexp.MustCompile(`([\w.-]+)"?\s?[=:]|(?:^|\s)(-[\w.-]+) `)
	// A command line has lost its quotes, so a value may go on up to the next option.
	nextOption = regexp.MustCompile(` --?[A-Za-z][\w.-]*($|[= ])`)
)

// Value masks the whole value of a setting with a secret name, and otherwise what is secret within it.
func Value(name, value string) string {
	if IsName(name) && value != "" && value != "true" && value != "false" {
		return Mask
	}
	return Text(value)
}

// Argument masks one of the JVM's options.
func Argument(argument string) string {
	name, value, found := strings.Cut(argument, "=")
	if property, isProperty := strings.CutPrefix(name, "-D"); found && isProperty {
		return name + "=" + Value(property, value)
	}
	return Text(argument)
}

// Text masks the secrets in a command line, a URL or a list of options.
func Text(text string) string {
	text = tokens.ReplaceAllString(credentials.ReplaceAllString(text, "${1}"+Mask+"@"), Mask)
	var masked strings.Builder
	for {
		match := assignment.FindStringSubmatchIndex(text)
		if match == nil {
			return masked.String() + text
		}
		name := text[max(match[2], match[4]):max(match[3], match[5])]
		if match[4] >= 0 && !IsName(name) {
			match[1]-- // the space may lead the next option
		}
		masked.WriteString(text[:match[1]])
		text = text[match[1]:]
		if IsName(strings.TrimPrefix(name, "-D")) {
			masked.WriteString(Mask)
			text = afterValue(text)
		}
	}
}

func afterValue(text string) string {
	if next := nextOption.FindStringIndex(text); next != nil {
		return text[next[0]:]
	}
	return ""
}
