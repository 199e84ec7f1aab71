package testjvm

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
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
	mvn(t, t.TempDir(), coordinates, "dependency:get", "-Dtransitive=false", "-Dartifact="+coordinates)
	return jar
}

// pinned is group:artifact:version, with neither a range nor a word such as LATEST for the version.
var pinned = regexp.MustCompile(`^([\w.-]+):([\w.-]+):(\d[\w.-]*)$`)

// Libraries returns the jars of some releases, each given as group:artifact:version, and of all that they need to run.
func Libraries(t testing.TB, coordinates ...string) []string {
	t.Helper()
	if len(coordinates) == 0 {
		return nil
	}
	project, wanted := pom(t, coordinates), strings.Join(coordinates, " ")
	cache := filepath.Join(CacheDir(), "libraries")
	list := filepath.Join(cache, fmt.Sprintf("%.8x", sha256.Sum256([]byte(wanted))))
	if jars, err := readJars(list); err == nil {
		return jars
	}

	// One lock serves all lists, since two Mavens that fetch the same jar can spoil it.
	must(t, os.MkdirAll(cache, 0o755))
	lock, err := os.Open(cache)
	must(t, err)
	defer lock.Close()
	must(t, syscall.Flock(int(lock.Fd()), syscall.LOCK_EX))
	if jars, err := readJars(list); err == nil {
		return jars
	}
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, "pom.xml"), project, 0o644))
	mvn(t, dir, wanted, "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:build-classpath",
		"-DincludeScope=runtime", "-Dmdep.outputFile="+list+".draft")
	must(t, os.Rename(list+".draft", list))
	jars, err := readJars(list)
	must(t, err)
	return jars
}

func pom(t testing.TB, coordinates []string) []byte {
	t.Helper()
	text := []byte("<project><modelVersion>4.0.0</modelVersion><groupId>jtop</groupId><artifactId>libraries</artifactId>" +
		"<version>1</version><dependencies>")
	for _, library := range coordinates {
		parts := pinned.FindStringSubmatch(library)
		if parts == nil || strings.HasSuffix(library, "SNAPSHOT") {
			t.Fatalf("%q is not the group:artifact:version of a release", library)
		}
		text = fmt.Appendf(text, "<dependency><groupId>%s</groupId><artifactId>%s</artifactId><version>%s</version></dependency>",
			parts[1], parts[2], parts[3])
	}
	return append(text, "</dependencies></project>"...)
}

// readJars reads a class path, and fails if a jar has since left Maven's local repository.
func readJars(list string) ([]string, error) {
	text, err := os.ReadFile(list)
	if err != nil {
		return nil, err
	}
	jars := strings.Split(strings.TrimSpace(string(text)), ":")
	for _, jar := range jars {
		if _, err := os.Stat(jar); err != nil {
			return nil, err
		}
	}
	return jars, nil
}

func mvn(t testing.TB, dir, wanted string, args ...string) {
	t.Helper()
	cmd := exec.Command("mvn", append([]string{"-B", "-q"}, args...)...)
	// Maven would spend most of its short run on compiling itself.
	cmd.Dir, cmd.Env = dir, append([]string{"MAVEN_OPTS=-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"}, os.Environ()...)
	if _, err := exec.LookPath("java"); err != nil {
		cmd.Env = append(cmd.Env, "JAVA_HOME="+Newest(t).Home)
	}
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("fetch %s (`make setup` installs Maven): %v\n%s", wanted, err, output)
	}
}
