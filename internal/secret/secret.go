// Package secret keeps passwords, keys and tokens off the screen and out of files. On the screen it masks what looks
// secret. In what is saved or sent it keeps only what is known to be harmless.
package secret

import (
	"regexp"
	"strings"
)

// Mask stands for a secret.
const Mask = "****"

// A name is secret if it holds one of the long words, or one of the short ones as a word of its own.
var (
	longWords  = regexp.MustCompile(`(?i)passw|passphrase|secret|token|credential|authorization|cookie|webhook|headers$|(db|sql|user|admin|root|mail|smtp|ldap|proxy)(pass|pwd?)|(api|access|account|private|license|signing|encryption|master)[-_.]?key|(store|key)pass`)
	shortWords = regexp.MustCompile(`(^|[^A-Za-z])(?i:pass|pwd|pw|key|auth|sig|pin|salt|dsn)($|[^a-z])|[a-z](Pass|Pwd|Key|Auth)($|[^a-z])`)
)

// IsName reports whether a name suggests that its value is a secret.
func IsName(name string) bool {
	return longWords.MatchString(name) || shortWords.MatchString(strings.ReplaceAll(name, "keyStore", ""))
}

// inPlace are the secrets that their surroundings give away. The first group of each stays, as does the second.
var inPlace = []*regexp.Regexp{
	// user:password@ in a URL, where the user may hold an @, and user/password@ in Oracle's.
	regexp.MustCompile(`(://[^/\s:]*:|(?i:jdbc:oracle:\w+:)[^/\s@]+/)\S*(@)`),
	// A user without a password is mostly a token.
	regexp.MustCompile(`(://)[^/\s:?#]+(@[^/\s@]*(?:[/\s]|$))`),
	// Whoever knows a webhook's path can use it.
	regexp.MustCompile(`(?i)(://(?:[^/\s]*hooks?\.[^/\s]*|\S*?/(?:web)?hook\w*)/)[^\s"'<]+()`),
	regexp.MustCompile(`(://[^/\s]+/(?:[^\s?]*/)?)(?:bot\d+:[\w-]+|[A-Za-z0-9_]{32,})(\b)`),
	// The short options for a user and a password, as clients of databases have them.
	regexp.MustCompile(`((?:^|\s)(?:-u|-U|--user(?:name)?)[ =]?\S+(?: \S+)*? -[pP] ?)[^\s-]\S*()`),
	regexp.MustCompile(`((?:^|\s)(?:-u|--user) [^\s:]+:)\S+()`),
}

var (
	tokens = regexp.MustCompile(`\b(?:(?:Bearer|Basic)(?: |%20)\S{8,}|eyJ[\w-]{8,}\.[\w.-]+|A[KS]IA[0-9A-Z]{16}|gh[pousr]_\w{20,}|xox[a-z]-[\w-]+|sk[-_][\w-]{20,})|(?s:-----BEGIN [A-Z ]*PRIVATE KEY.*)`)
	// name=, name: and "name": however it is quoted, an option that a space follows, an XML element, and a name that
	// stands beside its value as in name="x" value=.
	assignment = regexp.MustCompile(`(?i:name|key)\\*["']?\s*[=:]\s*\\*["']([\w.-]+)\\*["'],?\s*\\*["']?(?:value\\*["']?\s*[=:]|>)` +
		`|([\w.-]+)(?:\\*["']|&quot;)?\s*[=:]|(?:^|\s)(-[\w.-]+) |<(?:\w+:)?([\w.-]+)(?:\s+[Tt]ype="[^"]*")?\s*>`)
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

// Text masks the secrets in a command line, a URL, a list of options, JSON or XML.
func Text(text string) string {
	text = maskKnownForms(text)
	var masked strings.Builder
	for {
		match := assignment.FindStringSubmatchIndex(text)
		if match == nil {
			return masked.String() + text
		}
		name := text[max(match[2], match[4], match[6], match[8]):max(match[3], match[5], match[7], match[9])]
		if isOption := match[6] >= 0; isOption && !IsName(name) {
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

func maskKnownForms(text string) string {
	for _, form := range inPlace {
		text = form.ReplaceAllString(text, "${1}"+Mask+"${2}")
	}
	return tokens.ReplaceAllString(text, Mask)
}

func afterValue(text string) string {
	if next := nextOption.FindStringIndex(text); next != nil {
		return text[next[0]:]
	}
	return ""
}
