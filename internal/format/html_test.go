package format

import (
	"bytes"
	"fmt"
	"os"
	"testing"
	"time"

	"jtop/internal/profile"
	"jtop/internal/profile/export"
	"jtop/internal/profile/query"
	"jtop/internal/report"
	"jtop/internal/testing/browser"
	"jtop/internal/text"
)

// lateDeadlock lasts a minute, with a heap that grows far below its limit. Judged at 12:00:59, its deadlock began at 12:00:40.
func lateDeadlock() *profile.Recording {
	r := deadlockedShop()
	r.Target.Name = hostileName
	for second := 2; second < 60; second++ {
		moment := profile.Moment{Second: second, Seconds: 1, Vitals: r.Moments[0].Vitals}
		moment.Vitals.Heap.Used, moment.Vitals.Heap.Max = int64(second)<<20, 64<<30
		r.Moments = append(r.Moments, moment)
	}
	r.ThreadReport.Stacks[0][0] = profile.Call{Method: profile.Method{Name: "com.acme.Cart.total", File: "Shop.java"}, Line: 41}
	for i := range r.ThreadReport.Threads {
		r.ThreadReport.Threads[i].Stall.For = 19 * time.Second
	}
	return r
}

const (
	totalFigures = "60.00% (600 ms), self 20.00%: com.acme.Cart.total"
	logFigures   = "20.00% (200 ms), self 0.00%: com.acme.Log.<init>"
	figures      = `words("#status")`
)

func TestReportInChromium(t *testing.T) {
	look, err := os.ReadFile("testdata/look.js")
	must(t, err)
	withLook := func(page []byte) []byte { return append(page, "<script>"+string(look)+"</script>"...) }
	r := lateDeadlock()
	page := withLook(render(t, "html", r, export.Options{Query: profile.Query{Event: profile.CPU, To: 59}}))
	b := browser.Start(t)
	run := func(name string, page []byte, check func(*browser.Browser)) {
		t.Run(name, func(t *testing.T) {
			b.T = t
			b.Load(page)
			check(b)
		})
	}
	for _, screen := range []struct {
		name  string
		width int
	}{{"desktop", 1280}, {"phone", 390}} {
		for _, scheme := range []string{"light", "dark"} {
			b.T = t
			b.Emulate(screen.width, 700, scheme)
			run(screen.name+" "+scheme, page, func(b *browser.Browser) {
				checkSelection(b)
				if scheme == "light" {
					checkTimeline(b)
					checkLinks(b)
				}
				b.Want(fmt.Sprintf("flaws(%d)", screen.width), "")
			})
		}
	}
	b.T = t
	b.Emulate(1280, 400, "light")
	run("names", page, checkNames)
	run("search", page, checkSearch)
	run("zoom", page, checkZoom)
	run("difference", withLook(differenceOf(t, r)), func(b *browser.Browser) {
		b.Want(`[pixel(0.5, 1), pixel(0.3, 2), pixel(0.7, 2)].join(" ")`, "204,204,204 250,82,76 76,149,250")
		b.Point("frame(0.3, 2)")
		b.Want(figures, "Change +1, now 60.00% (600 ms), self 60.00%: com.acme.Cart.total")
		b.Want(`words("h1, main p") + document.images.length`, text.Clean(hostileName)+"|It grew.0")
	})
}

func checkTimeline(b *browser.Browser) {
	b.Want(`words(".onset")`, "deadlock since 12:00:40")
	b.Want(`Math.round((box(".plot u").left - box(".plot").left) / box(".plot").width * 60)`, "40")
	b.Want(`Math.abs(box(".onset a").right - box(".plot u").right) < 2`, "true")
	b.Want(`words(".axis span")`, "12:00:00|12:00:10|12:00:20|12:00:30|12:00:40|12:00:50|12:01:00")
	b.Want(`$$(".plot")[1].querySelector("path").getBBox().height`, "90")
	b.Click(`spot(".plot", 30.5 / 60)`)
	b.Want(`words("output")`, "50%|30.0 MiB|4.00 KiB/s|8.00 MiB|12|12:00:30")
	b.Press("ArrowLeft", "ArrowLeft", "ArrowRight")
	b.Want(`words("output")`, "50%|29.0 MiB|4.00 KiB/s|8.00 MiB|12|12:00:29")
}

func checkLinks(b *browser.Browser) {
	b.Want(`words("#finding-0 .links a")`, "Timeline|Threads|Stacks|Lock|Flame graph")
	for link, target := range map[string]string{"threads": "#threads tr.marked", "stacks": ".marked[open]", "lock": "#locks tr.marked"} {
		b.Click(`spot("[data-mark^=` + link + `]")`)
		b.Want(`inSight("`+target+`") && $$(".marked").length`, "2")
	}
	b.Click(`spot(".site a")`)
	b.Want(`inSight("#status") && `+figures, totalFigures)
}

func checkSelection(b *browser.Browser) {
	b.Click("frame(0.8, 2)")
	b.Want(`inSight("#status") && box("#status").width > 300 && `+figures, logFigures)
	b.Press("ArrowDown")
	b.Want(`[pixel(0.9, 3, 0), pixel(0.9, 3, 8)].join(" ")`, "255,255,255 17,17,17")
	b.Click(`spot("#back")`)
}

func checkNames(b *browser.Browser) {
	b.Want(`document.title.startsWith(words("h1") + ": Deadlock") && words("h1")`, text.Clean(hostileName)+" (4242)")
	b.Want(`words("h2")`, "Findings|Timeline|Threads|Locks|Heap|Profile: cpu|Profile: alloc|JVM")
	b.Point("frame(0.15, 2)")
	b.Want(figures, "10.00% (100 ms), self 0.00%: "+text.Clean(hostileName))
	b.Want("document.images.length", "0")
}

func checkSearch(b *browser.Browser) {
	b.Click("frame(0.5, 0)")
	for typed, share := range map[string]string{
		"cart|vfs_": "80", "com.acme": "90", "[unfinished": "10", "Cart.total:41": "60", "at com.acme.Cart.total(Shop.java:41), since 12:00:40": "60",
	} {
		b.Press("/")
		b.Type(typed)
		b.Want(`words(".matched")`, share+".00% matched|")
		b.Press("Enter")
	}
	b.Press("/")
	b.Type("Cart")
	b.Want("pixel(0.5, 2)", "232,121,249")

	// The first graph keeps the focus, and the second is in sight.
	b.Press("Enter")
	b.Eval(`$("#alloc figure").scrollIntoView()`)
	b.Press("/")
	b.Type("byte")
	b.Want(`words(".matched")`, "60.00% matched|100.00% matched")
	b.Press("Enter")
	b.Eval(`$("#cpu figure").scrollIntoView()`)
	b.Press("Escape")
	b.Want(`words(".matched")`, "|100.00% matched")
}

func checkZoom(b *browser.Browser) {
	wantAt := func(across string, row int, want string) {
		b.T.Helper()
		b.Point(fmt.Sprintf("frame(%s, %d)", across, row))
		b.Want(figures+`.split(": ").at(-1)`, want)
	}
	b.Click("frame(0.5, 1)")
	b.Click("frame(0.9, 2)")
	b.Click("frame(0.5, 3)")
	b.Click(`spot("#own")`)
	wantAt("0.01", 2, "com.acme.Log.<init>")
	b.Want("pixel(0.5, 2, 8).split(',')[2] > 240", "true")
	b.Click(`spot("#own")`)
	b.Press("Escape", "Escape")
	wantAt("0.01", 1, "com.acme.Shop.main")
	wantAt("0.5", 2, "com.acme.Cart.total")
	b.Press("Escape")
	wantAt("0.01", 1, "stub frame]")

	b.Click(`spot("#own")`)
	b.LeaveAndReturn()
	b.Want(`$("#own").checked === !words("#legend").includes("kernel")`, "true")
}

func differenceOf(t *testing.T, r *profile.Recording) []byte {
	strengths := map[string]float64{"com.acme.Cart.total": 1, "com.acme.Log.<init>": -1}
	var changeOf func(query.Identity) report.FrameChange
	changeOf = func(method query.Identity) report.FrameChange {
		return report.FrameChange{Words: fmt.Sprintf("%+g", strengths[method.Name]), Strength: strengths[method.Name], Child: changeOf}
	}
	var page bytes.Buffer
	after := query.NewProfile(r, r.Whole(profile.CPU), query.Shape{})
	must(t, report.WriteDifference(&page, hostileName, []string{"It grew."}, after, changeOf(query.Identity{})))
	return page.Bytes()
}
