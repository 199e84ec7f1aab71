package text

import (
	"math"
	"strings"
	"testing"
	"time"
	"unicode"
	"unicode/utf8"

	"pgregory.net/rapid"
)

func TestExamples(t *testing.T) {
	const name = "com.acme.pricing.Rules.match"
	for _, c := range []struct{ got, want string }{
		{Clean("a\x1b[31m\n\u202e\xff[red]"), `a\x1b[31m\n\u202e` + "\ufffd[red]"},
		{Fit("日本語です", 6), "日本…"},
		{Pad("日本語です", 6), "日本… "},
		{strings.Join(Wrap("one two three\r\n\nfour", 7), "|"), "one two|three||four"},
		{Shorten(name, 28), name},
		{Shorten(name, 23), "c.a.pricing.Rules.match"},
		{Shorten(name, 17), "c.a.p.Rules.match"},
		{Shorten(name, 12), "Rules.match"},
		{Shorten(name, 10), "Rul….match"},
		{Shorten(name, 6), "match"},
		{Shorten(name+"(int, Map.Entry)", 18), "Rules.match(int, …"},
		{Parameters("(I[[JLjava/lang/String;)V"), "(int, long[][], String)"},
		{Parameters("(Lcut"), "(Lcut"},
		{Bytes(512), "512 B"},
		{Bytes(1023), "1.00 KiB"},
		{Bytes(-310 << 20), "-310 MiB"},
		{Count(31_000_000), "31.0M"},
		{Duration(11 * time.Millisecond), "11.0 ms"},
		{Duration(192 * time.Minute), "3h12m"},
		{Duration(math.MinInt64), "-106751d23h"},
		{Percent(1, 3), "33.3"},
		{Percent(1, 0), "0.0"},
	} {
		if c.got != c.want {
			t.Errorf("got %q, want %q", c.got, c.want)
		}
	}
}

func TestAnyTextComesOutSafeAndFits(t *testing.T) {
	piece := rapid.OneOf(rapid.String(), rapid.SampledFrom([]string{".", "(", "L", "[", " ", "\x1b", "\xff", "日本", "👩‍💻"}))
	rapid.Check(t, func(t *rapid.T) {
		s := strings.Join(rapid.SliceOf(piece).Draw(t, "pieces"), "")
		width := rapid.IntRange(4, 40).Draw(t, "width")
		for _, out := range append(Wrap(s, width), Fit(s, width), Shorten(s, width), Fit(Parameters(s), width)) {
			if Width(out) > width || !utf8.ValidString(out) || strings.ContainsFunc(out, unicode.IsControl) {
				t.Fatalf("%q is unsafe or wider than %d", out, width)
			}
		}
	})
}

func TestFitAmongCutsWhereRowsAgree(t *testing.T) {
	const tomcat = "http-nio-127.0.0.1-18080-"
	for _, test := range []struct{ names, want []string }{
		{[]string{tomcat + "exec-1", tomcat + "exec-10"}, []string{"http-nio-127…exec-1", "http-nio-127…exec-10"}},
		{[]string{tomcat + "exec-*", tomcat + "Acceptor"}, []string{"http-nio-12…exec-*", "http-nio-12…Acceptor"}},
		{[]string{tomcat + "Poller", "main", tomcat + "Poller"}, []string{"http-nio-127.0.0.1-…", "main", "http-nio-127.0.0.1-…"}},
		{[]string{"注文注文注文注文注文注文甲", "注文注文注文注文注文注文由"}, []string{"注文注文注文注文…甲", "注文注文注文注文…由"}},
	} {
		for i, name := range test.names {
			if got := FitAmong(name, test.names, 20); got != test.want[i] {
				t.Errorf("%s among %q is %q, want %q", name, test.names, got, test.want[i])
			}
		}
	}
}

func TestFitAmongFits(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		part := rapid.StringOfN(rapid.RuneFrom([]rune("ab-1 é注\n")), 0, 30, -1)
		stem, width := part.Draw(t, "stem"), rapid.IntRange(0, 40).Draw(t, "width")
		names := []string{stem + part.Draw(t, "a"), stem + part.Draw(t, "b"), stem}
		for _, name := range names {
			if got := FitAmong(name, names, width); Width(got) > width || got != Clean(got) {
				t.Fatalf("got %q", got)
			}
		}
	})
}
