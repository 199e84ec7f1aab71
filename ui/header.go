package ui

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/gdamore/tcell/v2"

	"jtop/internal/analysis/verdict"
	"jtop/internal/profile"
	"jtop/internal/text"
)

// drawHeader draws the target, its vitals and any alerts, and returns the rows below them.
func (d *dashboard) drawHeader(c canvas) canvas {
	title, rest := c.splitTop(1)
	d.drawTitle(title)
	if d.hasVitals() && c.height >= 16 {
		var vitals canvas
		vitals, rest = rest.splitTop(2)
		left, right := vitals.inset().splitLeft(vitals.width / 2)
		d.drawThreadVitals(left.sub(0, 0, left.width-1, 2))
		d.drawHeapVitals(right)
	}
	rest = d.drawFinding(rest)
	for _, alert := range d.alerts() {
		lines := text.Wrap(alert.text, c.width-2)
		var banner canvas
		banner, rest = rest.splitTop(min(len(lines), 2, rest.height/4))
		banner.fill(alert.style)
		for y, line := range lines {
			banner.text(1, y, line, alert.style)
		}
	}
	return rest
}

// hasVitals reports whether the recording is of a JVM, and not stacks from another tool.
func (d *dashboard) hasVitals() bool { return d.rec.Target.PID != 0 }

func (d *dashboard) alerts() []span {
	var alerts []span
	if status := &d.rec.Status; status.Exited && d.live {
		ended := "The JVM has exited"
		if found := d.findings(); len(found) > 0 && found[0].Rule == verdict.DeathRule && found[0].Severity == verdict.Note {
			ended = found[0].Title // the header shows no notes
		}
		alerts = append(alerts, span{ended + ". Its data is still here, and s saves it.", styleCaution})
	} else if status.Problem != "" {
		alerts = append(alerts, span{status.Problem, styleCaution})
	}
	for _, feature := range d.features {
		if feature.alerts != nil {
			for _, alert := range feature.alerts(d.rec) {
				alerts = append(alerts, span{alert, styleAlert})
			}
		}
	}
	return alerts
}

func (d *dashboard) drawTitle(c canvas) {
	target, status := &d.rec.Target, &d.rec.Status
	x := c.text(0, 0, " jtop ", styleBrand) + 1
	if !d.hasVitals() {
		c.text(x, 0, target.Name, styleBold)
		return
	}
	health := slices.Concat(d.healthPhrases(c.width)...)
	left, right := c.splitLeft(c.width - spansWidth(health) - 1)
	right.spans(0, 0, health...)
	right.onClick(func(int, int) { d.showStatus() })

	mode := []span{{string(status.Mode), styleGood}}
	if status.Mode != profile.Attached {
		mode[0].style = styleWarn
	}
	if status.Precise {
		mode[0].text += ", precise"
	}
	jdk := figure("JDK", target.JDK+" "+target.Collector)
	x = left.text(x, 0, strconv.Itoa(target.PID)+" ", stylePlain)
	room := max(16, left.width-x-spansWidth(mode)-spansWidth(jdk)-4)
	x = left.text(x, 0, text.Shorten(target.Name, room), styleBold) + 2
	x = left.phrases(x, 0, mode)
	x = left.phrases(x, 0, jdk, d.uptime())
	if status.ModeReason != "" && left.width-x > 24 {
		left.text(x, 0, "("+status.ModeReason+")", styleDim)
	}
}

func (d *dashboard) uptime() []span {
	if d.rec.Target.Started.IsZero() {
		return nil
	}
	up := d.rec.Start.Add(time.Duration(d.rec.End()) * time.Second).Sub(d.rec.Target.Started)
	if up < time.Minute {
		return figure("up", lengthLabel(int(up.Seconds())))
	}
	return figure("up", text.Duration(up))
}

// healthPhrases say how the profiler itself is doing. A narrow screen keeps what is wrong.
func (d *dashboard) healthPhrases(width int) [][]span {
	status, roomy := &d.rec.Status, width >= 120
	var phrases [][]span
	add := func(label, value string, style tcell.Style) {
		phrases = append(phrases, []span{{"  " + label, styleDim}, {value, style}})
	}
	trouble := func(label string, count uint64) {
		if count > 0 {
			add(label, text.Count(int64(count)), styleWarn)
		} else if roomy || label == "lost " {
			add(label, "0", stylePlain)
		}
	}
	if status.Hz > 0 {
		add("", fmt.Sprintf("%d Hz", status.Hz), stylePlain)
	}
	trouble("lost ", status.TotalLost())
	trouble("unfinished ", status.TotalUnfinished())
	if width >= 100 {
		add("jtop ", fmt.Sprintf("%.1f%%", status.OwnCPU), stylePlain)
	}
	return phrases
}

// recent returns up to count moments that have been measured, ending with the window.
func (d *dashboard) recent(count int, measured func(*profile.Vitals) bool) []profile.Moment {
	moments := d.rec.Between(0, d.query.To)
	for len(moments) > 0 && !measured(&moments[len(moments)-1].Vitals) {
		moments = moments[:len(moments)-1]
	}
	return moments[max(0, len(moments)-count):]
}

func (d *dashboard) drawThreadVitals(c canvas) {
	c.text(0, 0, "CPU", styleKey)
	c.text(0, 1, "Threads", styleKey)
	spark := c.sub(14, 0, clamp(c.width-44, 0, 24), 1)
	moments := d.recent(max(1, spark.width), func(v *profile.Vitals) bool { return v.Threads.Total > 0 })
	if len(moments) == 0 {
		return
	}
	var history []float64
	for _, moment := range moments {
		history = append(history, moment.Vitals.Threads.CPU)
	}
	now := moments[len(moments)-1].Vitals.Threads
	whole := func(percent float64) string { return strconv.FormatFloat(percent, 'f', 0, 64) }
	c.sub(8, 0, 5, 1).right(0, whole(now.CPU)+"%", styleBold)
	spark.chart(history, 100, styleAccent)
	c.phrases(15+spark.width, 0, figure("app", whole(now.AppCPU)), figure("gc", whole(now.GCCPU)), figure("jit", whole(now.JITCPU)))

	labels := [3]string{"running", "blocked", "waiting"}
	if c.width < 56 {
		labels = [3]string{"run", "blk", "wait"}
	}
	blocked := figure(labels[1], strconv.Itoa(now.AllBlocked()))
	if now.AllBlocked() > 0 {
		blocked[1].style = styleWarn.Bold(true)
	}
	c.sub(8, 1, 5, 1).right(0, strconv.Itoa(now.Total), styleBold)
	var stuck []span
	if now.Stuck > 0 {
		stuck = []span{{"stuck " + strconv.Itoa(now.Stuck), styleBad}}
	}
	virtual, pinned := virtualVitals(&now)
	c.phrases(15, 1, virtual, stuck, pinned, figure(labels[0], strconv.Itoa(now.Running)), blocked, figure(labels[2], strconv.Itoa(now.Waiting)))
}

func (d *dashboard) drawHeapVitals(c canvas) {
	c.text(0, 0, "Heap", styleKey)
	c.text(0, 1, "GC", styleKey)
	moments := d.recent(10, func(v *profile.Vitals) bool { return v.Heap.Committed > 0 })
	if len(moments) == 0 {
		return
	}
	var sum profile.HeapVitals
	var seconds int
	for _, moment := range moments {
		heap := &moment.Vitals.Heap
		sum.Allocated += heap.Allocated
		sum.Collections += heap.Collections
		sum.LongestPause = max(sum.LongestPause, heap.LongestPause)
		seconds += moment.Seconds
	}
	now := moments[len(moments)-1].Vitals.Heap
	limit := max(now.Max, now.Committed)
	x := c.spans(5, 0, span{text.Bytes(now.Used), styleBold}, span{" / " + text.Bytes(limit), stylePlain})
	gauge, share := c.sub(max(x, 24)+1, 0, clamp(c.width-44, 0, 24), 1), text.Share(now.Used, limit)
	gauge.gauge(share, pressure(share))
	c.phrases(max(x, 24)+gauge.width+2, 0, []span{{text.Bytes(sum.Allocated/int64(seconds)) + "/s", stylePlain}})

	pause := figure("longest pause", text.Duration(sum.LongestPause))
	if sum.LongestPause == 0 {
		pause = nil
	} else if c.width < 56 {
		pause[0].text = "max "
	}
	rate := []span{{fmt.Sprintf("%.1f/s", float64(sum.Collections)/float64(seconds)), styleBold}}
	c.phrases(5, 1, rate, pause, figure("RSS", text.Bytes(now.RSS)))
}
