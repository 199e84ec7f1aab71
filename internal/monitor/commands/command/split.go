package command

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// MaxLineBytes is the length of the longest command.
const MaxLineBytes = 8 << 10

// ErrTooLong refuses a command of more than MaxLineBytes.
var ErrTooLong = fmt.Errorf("the command is longer than %d bytes: split it, or use * in names", MaxLineBytes)

const blanks = " \t\r\n"

// Split cuts a line into words at blanks. Quotes of either kind keep blanks in a word. Between double quotes,
// \" and \\ stand for " and \; any other backslash is itself. A line that begins with # has no words.
func Split(line string) (words []string, err error) {
	if len(line) > MaxLineBytes {
		return nil, ErrTooLong
	}
	rest := strings.TrimLeft(strings.TrimPrefix(line, "\ufeff"), blanks)
	if strings.HasPrefix(rest, "#") {
		return nil, nil
	}
	for ; rest != ""; rest = strings.TrimLeft(rest, blanks) {
		var word string
		word, rest, err = cutWord(rest)
		if err != nil {
			return nil, err
		}
		words = append(words, word)
	}
	return words, nil
}

func cutWord(line string) (word, rest string, err error) {
	var letters []byte
	var quote byte
	for i := 0; i < len(line); i++ {
		switch c := line[i]; {
		case quote == 0 && strings.IndexByte(blanks, c) >= 0:
			return string(letters), line[i:], nil
		case quote == 0 && (c == '"' || c == '\''):
			quote = c
		case quote != 0 && c == quote:
			quote = 0
		case quote == '"' && (strings.HasPrefix(line[i:], `\"`) || strings.HasPrefix(line[i:], `\\`)):
			i++
			letters = append(letters, line[i])
		default:
			letters = append(letters, c)
		}
	}
	if quote != 0 {
		return "", "", errors.New("a quote is not closed: add " + string(quote) + ", or put the word in quotes of the other kind")
	}
	return string(letters), "", nil
}

// CutFlag returns the words without a flag such as --yes, and whether it was among them.
func CutFlag(words []string, flag string) (rest []string, found bool) {
	rest = slices.DeleteFunc(slices.Clone(words), func(word string) bool { return word == flag })
	return rest, len(rest) < len(words)
}
