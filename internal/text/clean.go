// Package text prepares names and figures for people, in the dashboard and in plain output alike.
package text

import (
	"strconv"
	"strings"
	"unicode"

	"github.com/rivo/uniseg"
)

// Clean makes untrusted text safe for a terminal. What could move the cursor, change colours or
// reorder a line is spelled out, as in \n or \x1b. Cleaning twice changes nothing more.
func Clean(s string) string {
	if _, plain := plainWidth(s); plain {
		return s
	}
	var clean strings.Builder
	for _, r := range s { // invalid bytes arrive as U+FFFD
		if isObeyed(r) {
			clean.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			clean.WriteRune(r)
		}
	}
	return clean.String()
}

// isObeyed reports whether a terminal may act on a character rather than show it.
func isObeyed(r rune) bool {
	return unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

// plainWidth measures text that has only ASCII and what screens are drawn with: lines, blocks, triangles and a few
// marks. Each of those is harmless and takes one cell, which saves looking it up.
func plainWidth(s string) (width int, plain bool) {
	for _, r := range s {
		isASCII, isDrawing := ' ' <= r && r <= '~', '─' <= r && r <= '▿'
		if !isASCII && !isDrawing && !strings.ContainsRune("·…×", r) {
			return 0, false
		}
		width++
	}
	return width, true
}

// Width returns the number of terminal cells that clean text takes.
func Width(s string) int {
	if width, plain := plainWidth(s); plain {
		return width
	}
	return uniseg.StringWidth(s)
}

// Fit cleans text and cuts its end, with an ellipsis, so that it takes at most width cells.
func Fit(s string, width int) string {
	s = Clean(s)
	if Width(s) <= width {
		return s
	}
	if width <= 0 {
		return ""
	}
	return prefix(s, width-1) + "…"
}

// Pad fits text, then fills it with spaces to exactly width cells.
func Pad(s string, width int) string {
	s = Fit(s, width)
	return s + strings.Repeat(" ", max(0, width-Width(s)))
}

// prefix returns the longest start of clean text that fits and splits no character.
func prefix(s string, width int) string {
	if cells, plain := plainWidth(s); plain && cells == len(s) {
		return s[:min(width, len(s))]
	}
	for rest, state := s, -1; rest != ""; {
		end := len(s) - len(rest)
		var cells int
		_, rest, cells, state = uniseg.FirstGraphemeClusterInString(rest, state)
		width -= cells
		if width < 0 {
			return s[:end]
		}
	}
	return s
}

// Wrap cleans text and breaks it into lines of at most width cells, at its own line ends and then at spaces.
func Wrap(s string, width int) []string {
	var lines []string
	for line := range strings.Lines(s) {
		line = Clean(strings.ReplaceAll(strings.TrimRight(line, "\r\n"), "\t", "    "))
		for {
			head := prefix(line, max(width, 2))
			if head == line || head == "" {
				break
			}
			if space := strings.LastIndexByte(line[:len(head)+1], ' '); space > 0 {
				head = head[:space]
			}
			lines = append(lines, head)
			line = strings.TrimLeft(line[len(head):], " ")
		}
		lines = append(lines, line)
	}
	return lines
}
