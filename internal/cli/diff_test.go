package cli

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func stackFiles(t *testing.T) (before, after string) {
	before, after = filepath.Join(t.TempDir(), "before.collapsed"), filepath.Join(t.TempDir(), "after.collapsed")
	const others = "shop.Main.run;shop.Stock.find 3000\nshop.Main.run;shop.Page.render 2000\n"
	demand(t, os.WriteFile(before, []byte(others+"shop.Main.run;shop.Cart.total;java.util.Arrays.sort 1000\n"), 0o644))
	demand(t, os.WriteFile(after, []byte(others+"shop.Main.run;shop.Cart.total;java.util.Arrays.sort 2200\n"), 0o644))
	return before, after
}

func TestDiffNamesTheMethodAndGatesOnIt(t *testing.T) {
	before, after := stackFiles(t)
	run := newJtopRun(t, "diff", before, after, "--fail-over", "10%", "-o", "diff.html").start().end(3)
	page, err := os.ReadFile(filepath.Join(run.Dir, "diff.html"))
	demand(t, err)
	for _, shown := range []string{run.stdout.String(), string(page)} {
		for _, want := range []string{"20.0%", "shop.Cart.total", "java.util.Arrays.sort", "2 other methods"} {
			if !strings.Contains(shown, want) {
				t.Errorf("%q is not in %.2000s", want, shown)
			}
		}
	}
	newJtopRun(t, "diff", before, after, "--fail-over", "25%").start().end(0)
	newJtopRun(t, "diff", before, before, "--fail-over", "0%").start().end(0)

	var found struct {
		Changes []struct {
			Name          string
			Before, After float64
			Significant   bool
		}
	}
	demand(t, json.Unmarshal(newJtopRun(t, "diff", after, before, "--json", "--fail-over", "1").start().end(0).stdout.Bytes(), &found))
	if c := found.Changes; len(c) != 3 || c[0].Name != "shop.Cart.total" || c[0].Before != 2200 || c[0].After != 1000 || !c[0].Significant || c[1].Significant {
		t.Errorf("got %+v", c)
	}
}

func TestDiffRefusesBadInputInOneLine(t *testing.T) {
	before, after := stackFiles(t)
	for want, args := range map[string][]string{
		"name two files": {before}, "cannot read missing": {before, "missing"}, "such as 10%": {before, after, "--fail-over", "much"},
		"must end in .html": {before, after, "-o", "diff.jtop"}, "unknown event": {before, after, "-e", "heat"},
	} {
		said := newJtopRun(t, append([]string{"diff"}, args...)...).start().end(1).said()
		if !strings.Contains(said, want) || strings.Count(said, "\n") != 1 {
			t.Errorf("diff %q said %q, want %q", args, said, want)
		}
	}
}
