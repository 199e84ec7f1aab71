package testjvm

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// Maven returns the path of a library's jar, given as group:artifact:version. It downloads the jar, without
// its dependencies, unless Maven's local repository has it.
func Maven(t testing.TB, coordinates string) string {
	t.Helper()
	parts := strings.Split(coordinates, ":")
	home, err := os.UserHomeDir()
	must(t, err)
	jar := filepath.Join(home, ".m2", "repository", strings.ReplaceAll(parts[0], ".", "/"), parts[1], parts[2],
		fmt.Sprintf("%s-%s.jar", parts[1], parts[2]))
	if _, err := os.Stat(jar); err == nil {
		return jar
	}
	mvn := exec.Command("mvn", "-B", "-q", "dependency:get", "-Dtransitive=false", "-Dartifact="+coordinates)
	// Maven would spend most of its short run on compiling itself.
	mvn.Dir, mvn.Env = t.TempDir(), append([]string{"MAVEN_OPTS=-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"}, os.Environ()...)
	if _, err := exec.LookPath("java"); err != nil {
		mvn.Env = append(mvn.Env, "JAVA_HOME="+Newest(t).Home)
	}
	if output, err := mvn.CombinedOutput(); err != nil {
		t.Fatalf("fetch %s (`make setup` installs Maven): %v\n%s", coordinates, err, output)
	}
	return jar
}
