// Package browser drives Chromium in tests, by its DevTools protocol over a pipe.
package browser

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"
)

// patience is for a crowded machine. Nothing waits for it to pass.
const patience = 3 * time.Minute

// Args are a command's parameters.
type Args map[string]any

// Browser is one tab. Its methods fail the test T, which a subtest sets to itself.
type Browser struct {
	T testing.TB

	commands, replies *os.File
	reader            *bufio.Reader
	session           string
	sent              int
	touch             bool
}

type message struct {
	ID            int
	Method        string
	Result, Error json.RawMessage
	Params        json.RawMessage
}

// Start runs Chromium, or the binary that JTOP_CHROMIUM names, without a network until the test ends.
func Start(t *testing.T) *Browser {
	b := &Browser{T: t}
	args := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
		"--disable-component-update", "--disable-sync", "--host-resolver-rules=MAP * ~NOTFOUND",
		"--disable-features=BackForwardCache", // which would hide what a page does when it is loaded again
		"--user-data-dir=" + profileFolder(t), "--remote-debugging-pipe",
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox") // Chromium refuses to start as root without it
	}
	cmd := exec.Command(cmp.Or(os.Getenv("JTOP_CHROMIUM"), "chromium"), args...)
	in, commands, err := os.Pipe()
	b.must(err)
	replies, out, err := os.Pipe()
	b.must(err)
	b.commands, b.replies, b.reader = commands, replies, bufio.NewReader(replies)
	cmd.ExtraFiles, cmd.SysProcAttr = []*os.File{in, out}, &syscall.SysProcAttr{Setpgid: true}
	if err := cmd.Start(); err != nil {
		t.Fatalf("run Chromium (install it, or set JTOP_CHROMIUM): %v", err)
	}
	_, _ = in.Close(), out.Close()
	t.Cleanup(func() {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
		_, _, _ = cmd.Wait(), commands.Close(), replies.Close()
	})

	var tab struct{ TargetID, SessionID string }
	b.must(json.Unmarshal(b.Call("Target.createTarget", Args{"url": "about:blank"}), &tab))
	b.must(json.Unmarshal(b.Call("Target.attachToTarget", Args{"targetId": tab.TargetID, "flatten": true}), &tab))
	b.session = tab.SessionID
	b.Call("Page.enable", nil)
	b.Call("Runtime.enable", nil)
	b.Call("Emulation.setFocusEmulationEnabled", Args{"enabled": true})
	return b
}

// profileFolder is no TempDir, which fails the test if a dying child of the browser still writes there.
func profileFolder(t *testing.T) string {
	folder, err := os.MkdirTemp("", "jtop-chromium")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(folder) })
	return folder
}

func (b *Browser) must(err error) {
	b.T.Helper()
	if err != nil {
		b.T.Fatal(err)
	}
}

// Call sends a command and returns its result.
func (b *Browser) Call(method string, args Args) json.RawMessage {
	b.T.Helper()
	return b.callUntil(method, args, "")
}

// callUntil also waits for an event, which may come before the reply.
func (b *Browser) callUntil(method string, args Args, event string) (result json.RawMessage) {
	b.T.Helper()
	b.sent++
	command, err := json.Marshal(struct {
		ID      int    `json:"id"`
		Method  string `json:"method"`
		Params  Args   `json:"params,omitempty"`
		Session string `json:"sessionId,omitempty"`
	}{b.sent, method, args, b.session})
	b.must(err)
	_, err = b.commands.Write(append(command, 0))
	b.must(err)
	b.must(b.replies.SetReadDeadline(time.Now().Add(patience)))
	for result == nil || event != "" {
		data, err := b.reader.ReadBytes(0)
		b.must(err)
		var m message
		b.must(json.Unmarshal(data[:len(data)-1], &m))
		switch {
		case m.Error != nil || m.Method == "Runtime.exceptionThrown":
			b.T.Fatalf("%s: %s", method, data)
		case m.ID == b.sent:
			result = m.Result
		case m.Method == event:
			event = ""
		}
	}
	return result
}

// Emulate sets the screen, and the colour scheme to light or dark. A narrow screen is a phone's, which is tapped.
func (b *Browser) Emulate(width, height int, scheme string) {
	b.touch = width < 600
	b.Call("Emulation.setDeviceMetricsOverride", Args{"width": width, "height": height, "deviceScaleFactor": 1, "mobile": b.touch})
	b.Call("Emulation.setTouchEmulationEnabled", Args{"enabled": b.touch})
	b.Call("Emulation.setEmulatedMedia", Args{"features": []Args{{"name": "prefers-color-scheme", "value": scheme}}})
}

// Load opens a page.
func (b *Browser) Load(page []byte) {
	b.T.Helper()
	path := filepath.Join(b.T.TempDir(), "page.html")
	b.must(os.WriteFile(path, page, 0o644))
	b.callUntil("Page.navigate", Args{"url": "file://" + path}, "Page.loadEventFired")
}

// LeaveAndReturn goes to another page, and then back.
func (b *Browser) LeaveAndReturn() {
	b.T.Helper()
	b.Load(nil)
	b.callUntil("Runtime.evaluate", Args{"expression": "history.back()"}, "Page.loadEventFired")
}

// Eval returns the value of an expression as a string, once the page has been drawn.
func (b *Browser) Eval(script string) string {
	b.T.Helper()
	var reply struct {
		Result           struct{ Value string }
		ExceptionDetails json.RawMessage
	}
	expression := fmt.Sprintf("new Promise(requestAnimationFrame).then(() => (%s)).then(String)", script)
	b.must(json.Unmarshal(b.Call("Runtime.evaluate", Args{"expression": expression, "awaitPromise": true}), &reply))
	if reply.ExceptionDetails != nil {
		b.T.Fatalf("%s: %s", script, reply.ExceptionDetails)
	}
	return reply.Result.Value
}

// Want checks the value of a script.
func (b *Browser) Want(script, want string) {
	b.T.Helper()
	if got := b.Eval(script); got != want {
		b.T.Errorf("%s is %q, want %q", script, got, want)
	}
}

// Point moves the mouse to the place [x, y] that a script gives.
func (b *Browser) Point(place string) (x, y float64) {
	b.T.Helper()
	_, err := fmt.Sscanf(b.Eval(place), "%g,%g", &x, &y)
	b.must(err)
	if !b.touch {
		b.Call("Input.dispatchMouseEvent", Args{"type": "mouseMoved", "x": x, "y": y})
	}
	return x, y
}

// Click clicks or taps the place that a script gives.
func (b *Browser) Click(place string) {
	b.T.Helper()
	x, y := b.Point(place)
	if !b.touch {
		for _, kind := range []string{"mousePressed", "mouseReleased"} {
			b.Call("Input.dispatchMouseEvent", Args{"type": kind, "x": x, "y": y, "button": "left", "clickCount": 1})
		}
		return
	}
	// The click of a tap comes some time after the touch.
	b.Eval(`window.clicked = new Promise(done => addEventListener("click", done, {once: true})), 0`)
	// With its times given, a touch on a crowded machine is no long press.
	now := float64(time.Now().UnixMilli()) / 1000
	b.Call("Input.dispatchTouchEvent", Args{"type": "touchStart", "touchPoints": []Args{{"x": x, "y": y}}, "timestamp": now})
	b.Call("Input.dispatchTouchEvent", Args{"type": "touchEnd", "touchPoints": []Args{}, "timestamp": now + 0.01})
	b.Eval("clicked")
}

// Press presses keys, by their names in a KeyboardEvent.
func (b *Browser) Press(keys ...string) {
	for _, key := range keys {
		b.Call("Input.dispatchKeyEvent", Args{"type": "keyDown", "key": key})
		b.Call("Input.dispatchKeyEvent", Args{"type": "keyUp", "key": key})
	}
}

// Type pastes text into the field that has the focus.
func (b *Browser) Type(text string) { b.Call("Input.insertText", Args{"text": text}) }
