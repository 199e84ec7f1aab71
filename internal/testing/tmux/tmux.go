// Package tmux drives a program in a terminal of its own, for end-to-end tests and the README's picture.
package tmux

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

// patience only ends a wait that would never end.
const patience = time.Minute

// Terminal is a private tmux server with one window.
type Terminal struct{ folder string }

// Start runs a program in a new terminal, in the given folder.
func Start(width, height int, folder string, program ...string) (*Terminal, error) {
	private, err := os.MkdirTemp("", "jtop-tmux-")
	if err != nil {
		return nil, err
	}
	t := &Terminal{folder: private}
	_, err = t.Do(slices.Concat([]string{
		"new-session", "-d", "-x", strconv.Itoa(width), "-y", strconv.Itoa(height), "-c", folder,
		"env", "-u", "NO_COLOR", "TERM=xterm-256color", "LC_ALL=C.UTF-8",
	}, program)...)
	if err != nil {
		t.Close()
		return nil, err
	}
	return t, nil
}

// Do runs a tmux command and returns its output.
func (t *Terminal) Do(args ...string) (string, error) {
	output, err := exec.Command("tmux", append([]string{"-u", "-f", os.DevNull, "-S", filepath.Join(t.folder, "socket")}, args...)...).CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("tmux %s: %w: %s", args[0], err, output)
	}
	return string(output), nil
}

// Press sends keys by their names in tmux. A word that names no key is typed.
func (t *Terminal) Press(keys ...string) error {
	_, err := t.Do(append([]string{"send-keys", "--"}, keys...)...)
	return err
}

// Await waits until the screen has all the pieces of text at once.
func (t *Terminal) Await(pieces ...string) error {
	for deadline := time.Now().Add(patience); ; time.Sleep(25 * time.Millisecond) {
		screen, err := t.Do("capture-pane", "-p", "-J")
		if err != nil || !slices.ContainsFunc(pieces, func(piece string) bool { return !strings.Contains(screen, piece) }) {
			return err
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("the screen never showed %q:\n%s", pieces, screen)
		}
	}
}

// Close hangs up on the program, as a dropped connection does.
func (t *Terminal) Close() {
	_, _ = t.Do("kill-server") // it ends by itself with its program
	os.RemoveAll(t.folder)
}
