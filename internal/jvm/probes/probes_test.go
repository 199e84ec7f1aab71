package probes

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"jtop/internal/testing/testjvm"
)

// rewrite runs the rewriter outside the agent, and returns the program's answer. Only the JVM may define
// classes in java.lang, so they move to a package whose name is as long.
func rewrite(t *testing.T, jdk testjvm.JDK, args ...string) string {
	t.Helper()
	root := t.TempDir()
	folder := filepath.Join(root, "jtop", "test")
	if err := os.MkdirAll(folder, 0o755); err != nil {
		t.Fatal(err)
	}
	names, _ := fs.Glob(classes, "classes/*")
	prefix := regexp.MustCompile(`Jtop[0-9a-f]{8}`).Find(Classes()[0])
	for i, class := range Classes() {
		moved := bytes.ReplaceAll(class, []byte("java/lang/Jtop"), []byte("jtop/test/Jtop"))
		if err := os.WriteFile(filepath.Join(folder, strings.NewReplacer("-", "$", "Jtop", string(prefix)).Replace(path.Base(names[i]))), moved, 0o644); err != nil {
			t.Fatal(err)
		}
	}
	flags := []string{"-Xmx256m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Dprobes=jtop.test." + string(prefix)}
	return testjvm.Launch(t, jdk, testjvm.Program{Main: "Rewrites", Flags: flags, ClassPath: []string{root}, Args: args}).ReadLine()
}

// checkVerified allows for the classes that cannot be linked even as they are, for want of a dependency.
func checkVerified(t *testing.T, answer string, leastClasses int, leastShare float64) {
	t.Helper()
	var classes, verified, rewritten, refused int
	if _, err := fmt.Sscan(answer, &classes, &verified, &rewritten, &refused); err != nil {
		t.Fatal(answer)
	}
	t.Logf("%d of %d classes verified; %d methods rewritten, %d refused", verified, classes, rewritten, refused)
	if classes < leastClasses || float64(verified) < leastShare*float64(classes) || rewritten < classes || refused > rewritten/1000 {
		t.Error("too little was rewritten and verified")
	}
}

func TestRewrittenLibrariesPassTheVerifier(t *testing.T) {
	for _, library := range []struct {
		name    string
		jars    []string
		classes int
	}{
		{"guava", []string{"com.google.guava:guava:33.4.0-jre", "com.google.guava:failureaccess:1.0.2"}, 2000},
		{"kotlin", []string{"org.jetbrains.kotlin:kotlin-stdlib:2.1.0"}, 900},
		{"subroutines and no stack maps", []string{"junit:junit:3.8.1"}, 100},
	} {
		t.Run(library.name, func(t *testing.T) {
			args := []string{"verify", "2"} // twice, as under two jtops
			for _, jar := range library.jars {
				args = append(args, testjvm.Maven(t, jar))
			}
			checkVerified(t, rewrite(t, testjvm.Newest(t), args...), library.classes, 1)
		})
	}
}

func TestRewrittenCompilerOfEachJDKPassesTheVerifier(t *testing.T) {
	testjvm.Each(t, 8, func(t *testing.T, jdk testjvm.JDK) {
		checkVerified(t, rewrite(t, jdk, "verify", "1", "compiler"), 1000, 0.9)
	})
}

func TestMethodsAtTheLimitsOfTheClassFile(t *testing.T) {
	steps := func(bytes int) string { return strings.Repeat("n++;", bytes/3) } // each is one iinc
	var locals strings.Builder
	for i := range 150 {
		fmt.Fprintf(&locals, "long v%d = n;", i)
	}
	methods := []string{
		// These four, and the constructor, can take probes.
		locals.String() + "v149 += n; n += 1000; if (v149 > 0) return 1;", // the new local needs `wide`
		steps(7900),
		steps(8100),                            // was never compiled
		"while (n < 9) {" + steps(40000) + "}", // has long jumps
		// These three cannot.
		steps(7995),  // would no longer be compiled
		steps(65530), // has no room
		"while (n < 9) { if (n == 7) return 1;" + steps(32751) + "}", // has a short jump that would not reach
	}
	source := "class Large {"
	for i, body := range methods {
		source += fmt.Sprintf("static int m%d(int n) { %s return n; }\n", i, body)
	}
	folder, jdk := t.TempDir(), testjvm.Newest(t)
	file := filepath.Join(folder, "Large.java")
	if err := os.WriteFile(file, []byte(source+"}"), 0o644); err != nil {
		t.Fatal(err)
	}
	if output, err := exec.Command(jdk.Tool("javac"), file).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%.500s", err, output)
	}
	if answer := rewrite(t, jdk, "verify", "1", folder); answer != "1 1 5 3" {
		t.Errorf("got %q, want one class verified, with five methods rewritten and three refused", answer)
	}
}

func TestDamagedClassesAreTurnedDownInOrder(t *testing.T) {
	answer := rewrite(t, testjvm.Newest(t), "damage", "5000", testjvm.Maven(t, "com.google.guava:guava:33.4.0-jre"))
	if turnedDown, err := strconv.Atoi(answer); err != nil || turnedDown == 0 {
		t.Fatal(answer)
	}
}

// Two versions can then time methods in one JVM, where no class can be defined twice.
func TestTheClassesAreNamedAfterTheirSources(t *testing.T) {
	prefix, err := exec.Command("./prefix.sh").Output()
	if err != nil {
		t.Fatal(err)
	}
	for i, class := range Classes() {
		if !bytes.Contains(class, append([]byte("java/lang/"), bytes.TrimSpace(prefix)...)) {
			t.Errorf("class %d is not named %s", i, prefix)
		}
	}
}
