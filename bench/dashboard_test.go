package bench

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"

	"jtop/internal/format"
	"jtop/internal/profile/export"
	"jtop/internal/testing/testjvm"
)

// screen is the real jtop in a pseudo-terminal of 250x70.
type screen struct {
	b        *testing.B
	jtop     *exec.Cmd
	terminal *os.File
	output   chan []byte
}

func openScreen(b *testing.B, args ...string) *screen {
	b.Helper()
	s := &screen{b: b, jtop: exec.Command(testjvm.Jtop(b), args...), output: make(chan []byte, 1024)}
	s.jtop.Env, s.jtop.Dir = append(os.Environ(), "TERM=xterm-256color", "LC_ALL=C.UTF-8"), b.TempDir()
	var err error
	s.terminal, err = pty.StartWithSize(s.jtop, &pty.Winsize{Cols: 250, Rows: 70})
	if err != nil {
		b.Fatal(err)
	}
	go func() {
		defer close(s.output)
		for {
			chunk := make([]byte, 4096)
			n, err := s.terminal.Read(chunk)
			if err != nil {
				return
			}
			s.output <- chunk[:n]
		}
	}()
	return s
}

func (s *screen) close() {
	_ = s.jtop.Process.Kill() // it may have ended already
	_ = s.jtop.Wait()
	s.terminal.Close()
}

// await reads until jtop has written a piece of text.
func (s *screen) await(piece string) {
	s.b.Helper()
	defer time.AfterFunc(time.Minute, func() { _ = s.jtop.Process.Kill() }).Stop()
	var seen []byte
	for chunk := range s.output {
		seen = append(seen, chunk...)
		if bytes.Contains(seen, []byte(piece)) {
			return
		}
	}
	s.b.Fatalf("jtop ended before it showed %q:\n%q", piece, seen)
}

// quiet reads until jtop has been silent for a while, and returns when it last wrote.
func (s *screen) quiet(last time.Time) time.Time {
	for {
		select {
		case _, open := <-s.output:
			if !open {
				s.b.Fatal("jtop ended")
			}
			last = time.Now()
		case <-time.After(100 * time.Millisecond):
			return last
		}
	}
}

// press returns the milliseconds from a key to the last byte of the screen that answers it.
func (s *screen) press(key string) float64 {
	s.quiet(time.Time{})
	began := time.Now()
	if _, err := s.terminal.WriteString(key); err != nil {
		s.b.Fatal(err)
	}
	<-s.output
	return s.quiet(time.Now()).Sub(began).Seconds() * 1000
}

func (s *screen) peakMB() float64 {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", s.jtop.Process.Pid))
	if err != nil {
		s.b.Fatal(err)
	}
	kilobytes, _ := strconv.ParseFloat(string(highWaterMark.FindSubmatch(status)[1]), 64)
	return kilobytes * 1024 / 1e6
}

// tourOfKeys visits every view of the profile, with each key that makes it compute anew.
var tourOfKeys = strings.Fields("j > > < < Enter Tab Enter 1 / o p 1 Enter g g g n n a a - + 2 h u h Enter 3 j h Enter / 7 Enter m 1 b [ 3 3 b L ? ?")

// BenchmarkKeys times keys on 100,000 distinct stacks of 60 frames, and then on ten times as many.
func BenchmarkKeys(b *testing.B) {
	measure := func(stacks int) (figures [4]float64) {
		recording, path := distinctStacks(stacks), filepath.Join(b.TempDir(), "large.jtop")
		secondsOf(b, func() error { return format.Save(path, recording, export.Options{}) })
		testjvm.Jtop(b)
		began := time.Now()
		s := openScreen(b, "open", path)
		defer s.close()
		s.await("SELF%")
		opened := time.Since(began).Seconds()
		var slowest, sum float64
		var each []string
		for _, key := range tourOfKeys {
			took := s.press(strings.NewReplacer("Enter", "\r", "Tab", "\t").Replace(key))
			slowest, sum, each = max(slowest, took), sum+took, append(each, fmt.Sprintf("%s:%.0f", key, took))
		}
		b.Logf("%d stacks, ms by key: %s", stacks, strings.Join(each, " "))
		return [4]float64{opened, sum / float64(len(tourOfKeys)), slowest, s.peakMB()}
	}
	for b.Loop() {
		small, large := measure(100_000), measure(1_000_000)
		for i, name := range []string{"first-screen-s", "mean-key-ms", "slowest-key-ms", "peak-MB"} {
			b.ReportMetric(small[i], name)
			b.ReportMetric(large[i]/small[i], name+"-growth-at-10x")
		}
	}
}

// BenchmarkFilter types a filter on 500,000 stacks, and reports the slowest letter.
func BenchmarkFilter(b *testing.B) {
	path := filepath.Join(b.TempDir(), "large.jtop")
	check(b, format.Save(path, distinctStacks(500_000), export.Options{}))
	s := openScreen(b, "open", path)
	defer s.close()
	s.await("SELF%")
	for _, view := range []struct{ key, name string }{{"1", "methods"}, {"2", "tree"}, {"3", "flame"}} {
		s.press(view.key)
		s.press("/")
		var slowest float64
		for _, letter := range "Service17" {
			slowest = max(slowest, s.press(string(letter)))
		}
		s.press("\x1b")
		b.ReportMetric(slowest, view.name+"-ms")
	}
	b.ReportMetric(0, "ns/op")
}

// processorTime returns the CPU time that jtop has used.
func (s *screen) processorTime() time.Duration {
	var used unix.Timespec
	const schedulerClock = 2
	check(s.b, unix.ClockGettime(int32(^s.jtop.Process.Pid<<3|schedulerClock), &used)) // as clock_getcpuclockid
	return time.Duration(used.Nano())
}

// BenchmarkLiveDashboard times the start, and measures jtop's own CPU on two busy cores and 200 threads.
func BenchmarkLiveDashboard(b *testing.B) {
	const warmUp, length = 20 * time.Second, 15 * time.Second
	testjvm.Jtop(b)
	jvm := testjvm.Start(b, peerJDK(b), testjvm.Program{Main: "Crowded", Flags: []string{"-Xmx256m"}})
	time.Sleep(2 * time.Second)
	for b.Loop() {
		began := time.Now()
		s := openScreen(b, "-p", strconv.Itoa(jvm.PID))
		s.await("Crowded.")
		b.ReportMetric(time.Since(began).Seconds(), "first-methods-s")
		time.Sleep(warmUp)
		before := s.processorTime()
		time.Sleep(length)
		b.ReportMetric(100*(s.processorTime()-before).Seconds()/length.Seconds(), "own-CPU-%")
		b.ReportMetric(s.peakMB(), "peak-MB")
		s.close()
	}
}
