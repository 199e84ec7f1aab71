package testjvm

import (
	"os/exec"
	"strconv"
	"testing"
)

// Jcmd runs a diagnostic command with the JDK's own tool, and returns its answer.
func Jcmd(t testing.TB, jdk JDK, jvm *JVM, command ...string) string {
	t.Helper()
	answer, err := exec.Command(jdk.Tool("jcmd"), append([]string{"-J-XX:TieredStopAtLevel=1", strconv.Itoa(jvm.PID)}, command...)...).CombinedOutput()
	if err != nil {
		t.Fatalf("jcmd %v: %v\n%s", command, err, answer)
	}
	return string(answer)
}
