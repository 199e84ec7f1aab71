// Package testjvm starts real JVMs for tests and benchmarks.
//
// The programs are in programs/, one source file each. A program prints "ready" when it is, and ends
// when its standard input does.
package testjvm

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
)

// JDK is an installed JDK.
type JDK struct {
	Major int
	Home  string
}

func (j JDK) String() string { return fmt.Sprintf("jdk%d", j.Major) }

// Tool returns the path of one of the JDK's programs.
func (j JDK) Tool(name string) string { return filepath.Join(j.Home, "bin", name) }

var versionLine = regexp.MustCompile(`full version "(?:1\.)?(\d+)`)

// Find lists the installed JDKs, one for each major version, oldest first. JTOP_JDKS, a list of versions
// such as "17 25", narrows it to those and makes it an error that one is missing.
var Find = sync.OnceValues(func() ([]JDK, error) {
	var found []JDK
	for _, home := range candidateHomes() {
		release, _ := exec.Command(JDK{Home: home}.Tool("java"), "-fullversion").CombinedOutput()
		version := versionLine.FindSubmatch(release)
		if _, err := os.Stat(filepath.Join(home, "bin", "javac")); err != nil || version == nil {
			continue
		}
		major, _ := strconv.Atoi(string(version[1]))
		if !slices.ContainsFunc(found, func(j JDK) bool { return j.Major == major }) {
			found = append(found, JDK{Major: major, Home: home})
		}
	}
	slices.SortFunc(found, func(a, b JDK) int { return a.Major - b.Major })
	if len(found) == 0 {
		return nil, fmt.Errorf("no JDK found: run `make jdks`")
	}
	var wanted []JDK
	for _, version := range strings.Fields(os.Getenv("JTOP_JDKS")) {
		i := slices.IndexFunc(found, func(j JDK) bool { return strconv.Itoa(j.Major) == version })
		if i < 0 {
			return nil, fmt.Errorf("JTOP_JDKS names JDK %s, which is not installed: run `make jdks`", version)
		}
		wanted = append(wanted, found[i])
	}
	if wanted == nil {
		return found, nil
	}
	return wanted, nil
})

// CacheDir is where `make jdks` installs JDKs, and where compiled programs and Java libraries are kept.
func CacheDir() string {
	if dir := os.Getenv("JTOP_CACHE"); dir != "" {
		return dir
	}
	dir, _ := os.UserCacheDir()
	return filepath.Join(dir, "jtop")
}

func candidateHomes() []string {
	var homes []string
	for _, pattern := range []string{CacheDir() + "/jdks/*/lib/jvm", CacheDir() + "/jdks/*", "/usr/lib/jvm/*"} {
		matches, _ := filepath.Glob(pattern)
		homes = append(homes, matches...)
	}
	if home := os.Getenv("JAVA_HOME"); home != "" {
		homes = append(homes, home)
	}
	if javac, err := exec.LookPath("javac"); err == nil {
		javac, _ = filepath.EvalSymlinks(javac)
		homes = append(homes, filepath.Dir(filepath.Dir(javac)))
	}
	return homes
}

// JDKs lists the JDKs to test on, oldest first.
func JDKs(t testing.TB) []JDK {
	t.Helper()
	jdks, err := Find()
	if err != nil {
		t.Fatal(err)
	}
	return jdks
}

// Newest returns the newest JDK, for tests of what does not depend on the version.
func Newest(t testing.TB) JDK {
	t.Helper()
	jdks := JDKs(t)
	return jdks[len(jdks)-1]
}

// Each runs a subtest on every JDK from the given major version on.
func Each(t *testing.T, oldest int, test func(t *testing.T, jdk JDK)) {
	t.Helper()
	for _, jdk := range JDKs(t) {
		if jdk.Major >= oldest {
			t.Run(jdk.String(), func(t *testing.T) { test(t, jdk) })
		}
	}
}
