package format

import (
	"context"
	"encoding/json"
	"html"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"jtop/internal/profile"
	"jtop/internal/profile/export"
	"jtop/internal/text"
)

func TestReportInChromium(t *testing.T) {
	r := deadlockedShop()
	r.Target.Name = hostileName
	driver, err := os.ReadFile("testdata/drive_flame.js")
	must(t, err)
	page := render(t, "html", r, export.Options{Query: r.Whole(profile.CPU)})
	dom := loadInChromium(t, string(page)+"<script>"+string(driver)+"</script>")

	result := regexp.MustCompile(`<pre id="seen">(.*)</pre>`).FindStringSubmatch(dom)
	if result == nil {
		t.Fatalf("the page's script failed:\n%s", dom)
	}
	var seen map[string]string
	must(t, json.Unmarshal([]byte(html.UnescapeString(result[1])), &seen))
	if diff := cmp.Diff(map[string]string{
		"hover":     "60.00% (600 ms), self 20.00%: com.acme.Cart.total",
		"hostile":   "10.00% (100 ms), self 0.00%: " + text.Clean(hostileName),
		"pattern":   "80.00% matched",
		"highlight": "232,121,249,255",
		"nested":    "90.00% matched",
		"noPattern": "10.00% matched",
		"cleared":   "",
		"zoomed":    "20.00% (200 ms), self 20.00%: vfs_write",
		"keys":      "20.00% (200 ms), self 0.00%: com.acme.Log.<init>",
		"title":     text.Clean(hostileName) + " (4242): cpu",
		"ownCode":   "20.00% (200 ms), self 20.00%: com.acme.Log.<init>",
		"ownColor":  "90,155,246,255",
		"sections":  "Findings,Timeline,Threads,Locks,Heap,Profile: cpu,Profile: alloc,JVM",
		"finding":   "com.acme.Cart.move(Cart.java:7)",
		"drawn":     "255,255",
		"overflows": "false",
		"injected":  "0",
	}, seen); diff != "" {
		t.Error(diff)
	}
}

// loadInChromium returns a page's DOM once its scripts have run. JTOP_CHROMIUM names another browser binary.
func loadInChromium(t *testing.T, page string) string {
	t.Helper()
	browser, folder := os.Getenv("JTOP_CHROMIUM"), t.TempDir()
	if browser == "" {
		browser = "chromium"
	}
	path := filepath.Join(folder, "flame.html")
	must(t, os.WriteFile(path, []byte(page), 0o644))
	args := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
		"--disable-component-update", "--disable-sync", "--host-resolver-rules=MAP * ~NOTFOUND",
		"--user-data-dir=" + folder, "--window-size=1200,600", "--dump-dom",
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox") // Chromium refuses to start as root without it
	}
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	dom, err := exec.CommandContext(ctx, browser, append(args, "file://"+path)...).Output()
	if err != nil {
		t.Fatalf("run Chromium (install it, or set JTOP_CHROMIUM): %v", err)
	}
	return string(dom)
}
