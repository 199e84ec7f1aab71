package testjvm

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

// RealProgram is software that jtop's authors did not write, kept busy.
type RealProgram struct {
	Name  string
	Start func(t testing.TB, jdk JDK, flags ...string) *JVM
}

// RealPrograms are a compiler, a web server and another JVM language.
var RealPrograms = []RealProgram{{"javac", startJavac}, {"tomcat", startTomcat}, {"groovy", startGroovy}}

// SourceText returns a file of programs/.
func SourceText(t testing.TB, name string) []byte {
	t.Helper()
	text, err := programs.ReadFile("programs/" + name)
	must(t, err)
	return text
}

// Source writes a file of programs/ to a temporary folder, and returns its path.
func Source(t testing.TB, name string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	must(t, os.WriteFile(path, SourceText(t, name), 0o644))
	return path
}

// Library builds a JNI library from a C file of programs/, and returns its path.
func Library(t testing.TB, jdk JDK, name string) string {
	t.Helper()
	library, include := filepath.Join(t.TempDir(), "lib"+strings.TrimSuffix(name, ".c")+".so"), filepath.Join(jdk.Home, "include")
	output, err := exec.Command("cc", "-O2", "-fomit-frame-pointer", "-Wall", "-Wextra", "-Werror", "-shared", "-fPIC", "-pthread",
		"-I", include, "-I", filepath.Join(include, "linux"), "-o", library, Source(t, name)).CombinedOutput()
	if err != nil {
		t.Fatalf("cc: %v\n%s", err, output)
	}
	return library
}

func startJavac(t testing.TB, jdk JDK, flags ...string) *JVM {
	sources := []string{Source(t, "Split.java"), Source(t, "States.java"), Source(t, "Frames.java")}
	return Start(t, jdk, Program{Main: "Compile", Flags: flags, Args: sources, ClassPath: []string{toolsJar(jdk)}})
}

// toolsJar holds javac on JDK 8.
func toolsJar(jdk JDK) string { return filepath.Join(jdk.Home, "lib", "tools.jar") }

func startGroovy(t testing.TB, jdk JDK, flags ...string) *JVM {
	return Start(t, jdk, Program{Main: "Scripted", Flags: flags, ClassPath: []string{Maven(t, "org.apache.groovy:groovy:4.0.32")}})
}

// Tomcat returns the class path of an embedded Tomcat.
func Tomcat(t testing.TB) []string {
	return []string{Maven(t, "org.apache.tomcat.embed:tomcat-embed-core:9.0.111"), Maven(t, "org.apache.tomcat:tomcat-annotations-api:9.0.111")}
}

func startTomcat(t testing.TB, jdk JDK, flags ...string) *JVM {
	return UnderWrk(t, Start(t, jdk, Program{Main: "WebServer", Flags: flags, ClassPath: Tomcat(t)}))
}

// UnderWrk keeps a JVM that runs WebServer busy.
func UnderWrk(t testing.TB, jvm *JVM) *JVM {
	load := exec.Command("wrk", "--threads", "1", "--connections", "16", "--duration", "5m", "http://127.0.0.1:"+jvm.Ask("")+"/orders")
	load.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	must(t, load.Start())
	t.Cleanup(func() {
		_ = load.Process.Kill()
		_ = load.Wait()
	})
	return jvm
}
