package testjvm

import (
	"bufio"
	"crypto/sha256"
	"embed"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

//go:embed programs
var programs embed.FS

// patience is how long a test waits for a condition before it calls that a hang.
const patience = 90 * time.Second

// Under nohup or as a background job, the tests inherit these signals as ignored and would hand that on, which a
// JVM warns of. A signal that is caught here is back at its default in a child.
func init() {
	for _, inherited := range []os.Signal{syscall.SIGHUP, syscall.SIGINT} {
		if signal.Ignored(inherited) {
			signal.Notify(make(chan os.Signal, 1), inherited)
		}
	}
}

// Program says what to run.
type Program struct {
	Main      string // programs/Main.java or Main.kt
	Flags     []string
	Args      []string
	ClassPath []string
	// Prepare can change the command before it starts, to run it as another user or in a namespace.
	Prepare func(*exec.Cmd)
}

// JVM is a running program.
type JVM struct {
	PID       int
	ClassPath string
	t         testing.TB
	cmd       *exec.Cmd
	input     io.WriteCloser
	output    *os.File
	lines     *bufio.Reader
	errors    string
}

// Classes compiles a program, once for each JDK and version of its source, into a folder that all may read.
func Classes(t testing.TB, jdk JDK, main string, classPath ...string) string {
	t.Helper()
	name := main + ".java"
	if _, err := fs.Stat(programs, "programs/"+main+".kt"); err == nil {
		name = main + ".kt"
	}
	source := SourceText(t, name)
	cache := filepath.Join(os.TempDir(), fmt.Sprint("jtop-test-classes-", os.Getuid()))
	classes := filepath.Join(cache, fmt.Sprintf("%s-%s-%.8x", jdk, main, sha256.Sum256(source)))
	if _, err := os.Stat(classes); err == nil {
		return classes
	}
	must(t, os.MkdirAll(cache, 0o755))
	draft, err := os.MkdirTemp(cache, "draft")
	must(t, err)
	defer os.RemoveAll(draft)
	must(t, os.Chmod(draft, 0o755))
	file := filepath.Join(draft, name)
	must(t, os.WriteFile(file, source, 0o644))
	compiler := exec.Command(jdk.Tool("javac"), "-J-XX:TieredStopAtLevel=1", "-J-XX:+UseSerialGC", "-g", "-Xlint:all,-path", "-Werror",
		"-encoding", "UTF-8", "-cp", strings.Join(append(classPath, draft), ":"), "-d", draft, file)
	if strings.HasSuffix(name, ".kt") {
		compiler = kotlinc(t, jdk, file, draft, classPath)
	}
	if output, err := compiler.CombinedOutput(); err != nil {
		t.Fatalf("compile %s: %v\n%s", main, err, output)
	}
	// Another test binary may have won the race, which is as good.
	if err := os.Rename(draft, classes); !os.IsExist(err) {
		must(t, err)
	}
	return classes
}

// Start runs a program until the test ends, and returns when the program has printed "ready".
func Start(t testing.TB, jdk JDK, program Program) *JVM {
	t.Helper()
	jvm := Launch(t, jdk, program)
	if line := jvm.ReadLine(); line != "ready" {
		t.Fatalf("%s printed %q, not ready\n%s", program.Main, line, jvm.Stderr())
	}
	return jvm
}

// Launch is Start without the wait.
func Launch(t testing.TB, jdk JDK, program Program) *JVM {
	t.Helper()
	classPath := append([]string{Classes(t, jdk, program.Main, program.ClassPath...)}, program.ClassPath...)
	args := append([]string{"-cp", strings.Join(classPath, ":")}, program.Flags...)
	cmd := exec.Command(jdk.Tool("java"), append(append(args, program.Main), program.Args...)...)
	cmd.Dir = t.TempDir()
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	jvm := &JVM{ClassPath: strings.Join(classPath, ":"), t: t, cmd: cmd, errors: filepath.Join(cmd.Dir, "stderr")}

	stderr, err := os.Create(jvm.errors)
	must(t, err)
	defer stderr.Close()
	output, stdout, err := os.Pipe()
	must(t, err)
	defer stdout.Close()
	cmd.Stdout, cmd.Stderr, jvm.output, jvm.lines = stdout, stderr, output, bufio.NewReader(output)
	jvm.input, err = cmd.StdinPipe()
	must(t, err)
	if program.Prepare != nil {
		program.Prepare(cmd)
	}
	must(t, cmd.Start())
	jvm.PID = cmd.Process.Pid
	t.Cleanup(func() {
		jvm.Kill()
		output.Close()
	})
	return jvm
}

// ReadLine returns the next line of the program's standard output.
func (j *JVM) ReadLine() string {
	j.t.Helper()
	must(j.t, j.output.SetReadDeadline(time.Now().Add(patience)))
	line, err := j.lines.ReadString('\n')
	if err != nil {
		j.t.Fatalf("read from the JVM: %v\n%s", err, j.Stderr())
	}
	return strings.TrimSuffix(line, "\n")
}

// Ask sends the program a line and returns the first line of its answer.
func (j *JVM) Ask(line string) string {
	j.t.Helper()
	_, err := fmt.Fprintln(j.input, line)
	must(j.t, err)
	return j.ReadLine()
}

// Stderr returns what the program has written to its standard error.
func (j *JVM) Stderr() string {
	text, _ := os.ReadFile(j.errors)
	return string(text)
}

// Kill ends the program and waits for that.
func (j *JVM) Kill() {
	if j.cmd.ProcessState == nil {
		_ = j.cmd.Process.Kill()
		_ = j.cmd.Wait()
		// A killed JVM leaves its attach socket, which would mislead a later JVM with this PID.
		_ = os.Remove(fmt.Sprintf("/tmp/.java_pid%d", j.PID))
	}
}

// Eventually waits until check returns nil, and fails the test with its last error if that never happens.
func Eventually(t testing.TB, check func() error) {
	t.Helper()
	deadline := time.Now().Add(patience)
	for err := check(); err != nil; err = check() {
		if time.Now().After(deadline) {
			t.Fatal(err)
		}
		time.Sleep(20 * time.Millisecond)
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Favour gives the JVM a CPU before other programs, for a test whose answer would rightly differ on a crowded machine.
func (j *JVM) Favour() {
	const nice = -15
	tasks, err := os.ReadDir(fmt.Sprintf("/proc/%d/task", j.PID))
	must(j.t, err)
	for _, task := range tasks {
		tid, _ := strconv.Atoi(task.Name())
		_ = syscall.Setpriority(syscall.PRIO_PROCESS, tid, nice) // it may have ended
	}
}
