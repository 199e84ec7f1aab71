package testjvm

import (
	"os/exec"
	"strings"
	"testing"
)

// KotlinLibrary is the one that goes with the compiler.
const KotlinLibrary = "org.jetbrains.kotlin:kotlin-stdlib:" + kotlinVersion

const kotlinVersion = "2.2.21"

func kotlinc(t testing.TB, jdk JDK, file, classes string, classPath []string) *exec.Cmd {
	t.Helper()
	compiler := Libraries(t, "org.jetbrains.kotlin:kotlin-compiler-embeddable:"+kotlinVersion)
	return exec.Command(jdk.Tool("java"), "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-cp", strings.Join(compiler, ":"),
		"org.jetbrains.kotlin.cli.jvm.K2JVMCompiler", "-no-stdlib", "-no-reflect", "-cp", strings.Join(classPath, ":"), "-d", classes, file)
}
