package ui

import (
	"strings"
	"time"

	"jtop/internal/profile"
	"jtop/internal/profile/history"
)

var shopStart = time.Date(2026, 3, 9, 14, 0, 0, 0, time.UTC)

// shop returns an invented recording of the given length. From second 20 to 25 it has a spike
// in the method Zip.pack. Tests may set its Reports.
func shop(seconds int) *profile.Recording {
	r := history.NewRecorder(shopStart)
	r.Target = profile.Target{PID: 4242, Name: "com.acme.Shop", JDK: "21.0.10", Collector: "G1", Started: shopStart.Add(-192 * time.Minute)}
	r.Status = profile.Status{Mode: profile.Attached, Events: []profile.Event{profile.CPU}, Hz: 199, Samples: 9000, OwnCPU: 0.6}
	java := func(name, descriptor string, line int32, tier profile.Tier) profile.FrameID {
		parts := strings.Split(name, ".")
		method := r.Method(profile.Method{Name: name, Descriptor: descriptor, File: parts[len(parts)-2] + ".java"})
		return r.Frame(profile.Frame{Method: method, Line: line, BCI: line * 3, Tier: tier, Approximate: line == 9})
	}
	run := java("java.lang.Thread.run", "()V", 840, profile.Interpreted)
	serve := java("com.acme.web.Server.serve", "()V", 31, profile.C1)
	total := java("com.acme.Cart.total", "()J", 5, profile.C2)
	match := java("com.acme.pricing.Rules.match", "(I)Z", 7, profile.C2)
	pack := java("com.acme.report.Zip.pack", "([B)V", 12, profile.JNI)
	deflate := r.PlainFrame(profile.Method{Name: "deflate_slow", File: "libz.so.1", Origin: profile.Native})
	add := func(thread string, samples int, frames ...profile.FrameID) {
		key := profile.Key{Stack: r.Stack(frames), Thread: r.Thread(profile.Thread{Name: thread, TID: 4242 + len(thread)})}
		r.Add(key, uint32(samples), int64(samples)*int64(5*time.Millisecond))
	}
	for second := range seconds {
		add("http-1", 50+second%5*5, match, total, serve, run)
		add("http-1", 20, java("com.acme.pricing.Rules.match", "(I)Z", 9, profile.C1), total, serve, run)
		add("http-22", 30, java("java.util.HashMap.hash", "(Ljava/lang/Object;)I", 338, profile.Inlined), match, total, serve, run)
		add("http-22", 15, java("com.acme.pricing.Rules.match", "(Ljava/lang/String;)Z", 14, profile.C2), serve, run)
		add("http-22", 10, total, serve, run)
		add("GC Thread#0", 12, r.PlainFrame(profile.Method{Name: "G1ParScanThreadState::trim_queue", File: "libjvm.so", Origin: profile.Native}))
		r.Vitals.Threads = profile.ThreadVitals{CPU: 73, AppCPU: 66, GCCPU: 6, JITCPU: 1, Total: 212, Running: 3, Waiting: 209}
		r.Vitals.Heap = profile.HeapVitals{
			Used: 1200 << 20, Committed: 2 << 30, Max: 4 << 30, RSS: 2300 << 20, Allocated: 310 << 20,
			Collections: 2, Paused: 15 * time.Millisecond, LongestPause: 11 * time.Millisecond,
		}
		if second >= 20 && second < 25 {
			add("reporter", 200, deflate, pack, run)
			r.Vitals.Threads.CPU, r.Vitals.Threads.AppCPU, r.Vitals.Threads.Blocked = 173, 166, 7
		}
		r.Seal(second + 1)
	}
	return r.Recording()
}
