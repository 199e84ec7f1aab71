package secret

import (
	"regexp"
	"strings"
)

// literal matches a comment, a string in any quotes of SQL, even one that is cut off, or a number. MySQL takes
// double quotes for a string, so quoted names go too.
var literal = regexp.MustCompile(`(?s)/\*.*?(\*/|$)|--[^\n]*|\$[A-Za-z_]*\$.*|'(\\.|''|[^'])*('|$)|"(\\.|""|[^"])*("|$)|\$?\b\d[\w.]*`)

// Statement returns the shape of some SQL, with a question mark for each value.
func Statement(sql string) string {
	const longest = 200
	shape := []rune(strings.Join(strings.Fields(literal.ReplaceAllString(sql, "?")), " "))
	return string(shape[:min(len(shape), longest)])
}
