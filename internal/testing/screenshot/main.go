// Screenshot runs `jtop demo` in a terminal and prints a picture of it, as SVG. It needs root and tmux.
//
//	go run ./internal/testing/screenshot ./jtop > docs/dashboard.svg
package main

import (
	"errors"
	"fmt"
	"os"
	"time"

	"jtop/internal/testing/tmux"
)

const columns, rows = 124, 32

func main() {
	if len(os.Args) != 2 {
		fmt.Fprintln(os.Stderr, "usage: screenshot JTOP > FILE.svg")
		os.Exit(2)
	}
	screens, err := photograph(os.Args[1])
	if err == nil {
		_, err = os.Stdout.WriteString(picture(screens))
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "screenshot:", err)
		os.Exit(1)
	}
}

// scenes are the keys to each screen of the picture, and what shows that it is there.
var scenes = []struct {
	keys []string
	sign string
}{
	{[]string{"9"}, "pool-exhausted"},
	{[]string{"Enter"}, "stuck on socket"},
	{[]string{"0"}, "Shop.checkout"},
	{[]string{"1"}, "Catalog.search:"},
	{[]string{"a", "/", "bestDiscount", "Enter", "Enter", "Tab", "Tab"}, "coupon : coupons"},
	{[]string{"3", "a", "Down", "Down"}, "interpreted"},
}

func photograph(jtop string) (screens []string, err error) {
	terminal, err := tmux.Start(columns, rows, ".", jtop, "demo")
	if err != nil {
		return nil, err
	}
	defer terminal.Close()
	defer func() { err = errors.Join(err, terminal.Press("C-c")) }() // a hang-up would save a snapshot
	time.Sleep(80 * time.Second)                                     // well into the second outage, for a history worth showing
	for _, scene := range scenes {
		if err := errors.Join(terminal.Press(scene.keys...), terminal.Await(scene.sign)); err != nil {
			return nil, err
		}
		time.Sleep(time.Second)
		screen, err := terminal.Do("capture-pane", "-p", "-e", "-N")
		if err != nil {
			return nil, err
		}
		screens = append(screens, screen)
	}
	return screens, nil
}
