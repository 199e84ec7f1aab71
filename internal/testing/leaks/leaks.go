// Package leaks fails a package's tests if they leave goroutines or descriptors behind.
package leaks

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"
)

// patience is for what ends a moment after the test that started it.
const patience = 30 * time.Second

// Main runs the tests, and exits. Call it from TestMain.
func Main(m *testing.M) {
	before := descriptors()
	status := m.Run()
	for deadline := time.Now().Add(patience); status == 0; time.Sleep(10 * time.Millisecond) {
		leaked := slices.Concat(goroutines(), slices.DeleteFunc(descriptors(), func(open string) bool { return slices.Contains(before, open) }))
		if len(leaked) == 0 {
			break
		}
		if time.Now().After(deadline) {
			fmt.Printf("the tests have leaked:\n%s\n", strings.Join(leaked, "\n"))
			status = 1
		}
	}
	os.Exit(status)
}

// goroutines returns the stacks of the others that run jtop's code or the terminal's.
func goroutines() (stacks []string) {
	all := make([]byte, 4<<20)
	for _, stack := range bytes.Split(all[:runtime.Stack(all, true)], []byte("\n\n"))[1:] {
		if bytes.Contains(stack, []byte("jtop/")) || bytes.Contains(stack, []byte("tcell")) {
			stacks = append(stacks, string(stack))
		}
	}
	return stacks
}

// descriptors leaves out those that Go's runtime and its test driver open once and keep.
func descriptors() (open []string) {
	links, _ := filepath.Glob("/proc/self/fd/*")
	for _, link := range links {
		target, err := os.Readlink(link)
		if err == nil && target != "anon_inode:[eventpoll]" && target != "anon_inode:[eventfd]" && filepath.Base(target) != "testlog.txt" {
			open = append(open, link+" is "+target)
		}
	}
	return open
}
