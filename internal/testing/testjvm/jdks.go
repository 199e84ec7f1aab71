// Package testjvm starts real JVMs for tests and benchmarks.
//
// The programs are in programs/, one source file each. A program prints "ready" when it is, and ends
// when its standard input does.
package testjvm

import (
	"errors"
	"fmt"
	"math"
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

// Loader returns the dynamic loader of the JDK's own C library, or "" if it uses the system's.
func (j JDK) Loader() string {
	if loaders, _ := filepath.Glob(j.Home + "/glibc/ld-linux*"); len(loaders) > 0 {
		return loaders[0]
	}
	return ""
}

var versionLine = regexp.MustCompile(`full version "(?:1\.)?(\d+)`)

func (j JDK) within(oldest, newest int) bool { return oldest <= j.Major && j.Major <= newest }

// longTerm reports whether the release has long-term support: 8, 11, 17 and every fourth from there.
func (j JDK) longTerm() bool { return j.Major == 8 || j.Major == 11 || j.Major >= 17 && j.Major%4 == 1 }

// installed lists the JDKs on this machine, one for each major version, oldest first.
func installed() (found []JDK) {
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
	return found
}

// tiers says which tests a JDK gets: all of them, or only those of Releases.
type tiers struct{ full, brief []JDK }

var chosen = sync.OnceValues(func() (tiers, error) {
	return chooseTiers(installed(), os.Getenv("JTOP_JDKS"), os.Getenv("JTOP_BRIEF_JDKS"))
})

// chooseTiers takes two lists of versions, such as "17 25". Without the first, the long-term releases and the
// newest get all tests, and the others the brief ones.
func chooseTiers(found []JDK, full, brief string) (t tiers, err error) {
	if len(found) == 0 {
		return t, errors.New("no JDK found: run `make jdks`")
	}
	for i, jdk := range found {
		if jdk.longTerm() || i == len(found)-1 {
			t.full = append(t.full, jdk)
		} else {
			t.brief = append(t.brief, jdk)
		}
	}
	if strings.TrimSpace(full) == "" {
		if strings.TrimSpace(brief) != "" {
			t.brief, err = named(found, "JTOP_BRIEF_JDKS", brief)
		}
		return t, err
	}
	t.full, err = named(found, "JTOP_JDKS", full)
	if err == nil {
		t.brief, err = named(found, "JTOP_BRIEF_JDKS", brief)
	}
	return t, err
}

func named(found []JDK, variable, versions string) (jdks []JDK, err error) {
	for _, version := range strings.Fields(versions) {
		i := slices.IndexFunc(found, func(j JDK) bool { return strconv.Itoa(j.Major) == version })
		if i < 0 {
			return nil, fmt.Errorf("%s names JDK %s, which is not installed: run `make jdks`", variable, version)
		}
		jdks = append(jdks, found[i])
	}
	slices.SortFunc(jdks, func(a, b JDK) int { return a.Major - b.Major })
	return jdks, nil
}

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

// JDKs lists the JDKs that get all tests, oldest first.
func JDKs(t testing.TB) []JDK {
	t.Helper()
	jdks, err := chosen()
	must(t, err)
	return slices.Clone(jdks.full)
}

// Releases is JDKs, and then those that get only a brief check.
func Releases(t testing.TB) []JDK {
	t.Helper()
	jdks, err := chosen()
	must(t, err)
	return slices.Concat(jdks.full, jdks.brief)
}

// Lacking lists the long-term releases that the tests do not run on.
func Lacking() (majors []int) {
	jdks, _ := chosen()
	for _, major := range []int{8, 11, 17, 21, 25} {
		if !slices.ContainsFunc(jdks.full, func(jdk JDK) bool { return jdk.Major == major }) {
			majors = append(majors, major)
		}
	}
	return majors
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
	Between(t, oldest, math.MaxInt, test)
}

// Between runs a subtest on every JDK of a range. If there is none, the test is skipped with the reason, and in CI,
// which has them all, it fails.
func Between(t *testing.T, oldest, newest int, test func(t *testing.T, jdk JDK)) {
	t.Helper()
	for _, jdk := range need(t, JDKs(t), oldest, newest) {
		t.Run(jdk.String(), func(t *testing.T) { test(t, jdk) })
	}
}

func need(t testing.TB, jdks []JDK, oldest, newest int) []JDK {
	t.Helper()
	jdks = slices.DeleteFunc(slices.Clone(jdks), func(jdk JDK) bool { return !jdk.within(oldest, newest) })
	if len(jdks) > 0 {
		return jdks
	}
	versions := fmt.Sprintf("%d to %d", oldest, newest)
	if newest == math.MaxInt {
		versions = fmt.Sprint(oldest, " or later")
	}
	stop := t.Skipf
	if os.Getenv("JTOP_NO_SKIPS") != "" {
		stop = t.Fatalf
	}
	stop("ran nothing: this test needs JDK %s, which `make jdks` installs", versions)
	return nil
}
