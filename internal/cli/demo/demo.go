// Package demo runs the Java program that `jtop demo` explores.
package demo

import (
	"bufio"
	"bytes"
	"embed"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"

	"jtop/internal/sudo"
)

// Source holds the program's source.
//
//go:embed Shop.java
var Source embed.FS

// Program is the running demo. It ends with jtop, by kill -9 too, because its standard input closes.
type Program struct {
	PID           int
	java          *exec.Cmd
	folder        string
	stopCustomers func()
}

// Start compiles and starts the program, as the user who ran sudo, and returns when it is at work.
func Start() (*Program, error) {
	bin, err := findJDK()
	if err != nil {
		return nil, err
	}
	folder, err := os.MkdirTemp("", "jtop-demo-")
	if err != nil {
		return nil, err
	}
	p := &Program{folder: folder}
	if err = p.compile(bin); err == nil {
		err = p.launch(bin)
	}
	if err != nil {
		os.RemoveAll(folder)
		return nil, err
	}
	return p, nil
}

// findJDK returns the folder that holds both java and javac.
func findJDK() (string, error) {
	javac := "javac"
	if home := os.Getenv("JAVA_HOME"); home != "" {
		javac = filepath.Join(home, "bin", javac)
	}
	path, err := exec.LookPath(javac)
	if err == nil {
		path, err = filepath.Abs(path)
	}
	if err == nil {
		path, err = filepath.EvalSymlinks(path)
	}
	if err != nil {
		return "", fmt.Errorf("the demo needs a JDK: %w; install one, or run `sudo JAVA_HOME=FOLDER jtop demo`", err)
	}
	return filepath.Dir(path), nil
}

func (p *Program) compile(bin string) error {
	if err := os.CopyFS(p.folder, Source); err != nil {
		return err
	}
	if user := sudo.Invoker(); user != nil {
		if err := errors.Join(os.Chown(filepath.Join(p.folder, "Shop.java"), user.UID, user.GID), os.Chown(p.folder, user.UID, user.GID)); err != nil {
			return err
		}
	}
	if output, err := p.command(filepath.Join(bin, "javac"), "-d", ".", "Shop.java").CombinedOutput(); err != nil {
		return fmt.Errorf("compiling the demo: %w\n%s", err, output)
	}
	return nil
}

func (p *Program) launch(bin string) error {
	var complaints bytes.Buffer
	p.java = p.command(filepath.Join(bin, "java"), "-Xmx256m", "-cp", ".", "shop.Shop")
	p.java.Stderr = &complaints
	_, inErr := p.java.StdinPipe()
	output, outErr := p.java.StdoutPipe()
	if err := errors.Join(inErr, outErr, p.java.Start()); err != nil {
		return fmt.Errorf("starting the demo: %w", err)
	}
	p.PID = p.java.Process.Pid
	for lines := bufio.NewScanner(output); lines.Scan(); {
		var pages, orders int
		if _, err := fmt.Sscanf(lines.Text(), "ready %d %d", &pages, &orders); err == nil {
			p.stopCustomers = sendCustomers(pages, orders)
			go io.Copy(io.Discard, output) //nolint:errcheck // only keeps the pipe from filling
			return nil
		}
	}
	return fmt.Errorf("the demo ended at its start: %w\n%s", p.java.Wait(), &complaints)
}

// command gets a process group of its own, so that Ctrl-Z stops jtop alone.
func (p *Program) command(path string, args ...string) *exec.Cmd {
	cmd := exec.Command(path, args...)
	cmd.Dir, cmd.SysProcAttr = p.folder, &syscall.SysProcAttr{Setpgid: true}
	if user := sudo.Invoker(); user != nil {
		cmd.SysProcAttr.Credential, cmd.Env = user.Become()
	}
	return cmd
}

// Stop ends the program and removes its files.
func (p *Program) Stop() {
	p.stopCustomers()
	_ = p.java.Process.Kill() // it may have ended already
	_ = p.java.Wait()
	os.RemoveAll(p.folder)
}
