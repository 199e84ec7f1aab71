package discover

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"jtop/internal/testing/testjvm"
)

func TestFindsAJarInAFolderWithASpace(t *testing.T) {
	testjvm.Each(t, 8, func(t *testing.T, jdk testjvm.JDK) {
		name := fmt.Sprint("order service ", os.Getpid())
		jar := filepath.Join(t.TempDir(), "my apps", name+".jar")
		_ = os.Mkdir(filepath.Dir(jar), 0o755) // jar says if that failed
		if output, err := exec.Command(jdk.Tool("jar"), "cfe", jar, "Attachee", "-C", testjvm.Classes(t, jdk, "Attachee"), ".").CombinedOutput(); err != nil {
			t.Fatalf("jar: %v\n%s", err, output)
		}
		for _, counters := range []string{"-XX:+UsePerfData", "-XX:-UsePerfData"} {
			jvm := testjvm.Start(t, jdk, testjvm.Program{Main: "Attachee", Prepare: func(cmd *exec.Cmd) {
				cmd.Args = []string{cmd.Path, counters, "-jar", jar, "input/other.jar"}
			}})
			for _, word := range []string{name, name + ".jar", jar} {
				if pid, err := Resolve(word); pid != jvm.PID {
					t.Errorf("with %s, %q is %d, want %d: %v", counters, word, pid, jvm.PID, err)
				}
			}
			jvm.Kill()
		}
	})
}
