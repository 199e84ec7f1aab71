package unwind_test

import (
	"fmt"
	"maps"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"jtop/internal/profile"
	"jtop/internal/testing/testjvm"
)

// edge is a call from Java to Java that the unwinder reported.
type edge struct {
	caller, callee profile.Method
	bci            int32
}

// checkEdges holds each reported call against the class files, as javap shows them: at the caller's bytecode index
// must stand an invoke of the callee's name and descriptor.
func checkEdges(t *testing.T, jdk testjvm.JDK, classPath string, stacks []stack, atLeast int) {
	t.Helper()
	edges, classes := map[edge]stack{}, map[string]bool{}
	for _, s := range stacks {
		for i := 1; i < len(s.calls); i++ {
			caller, callee := s.calls[i-1], s.calls[i]
			if caller.Origin == profile.Java && callee.Origin == profile.Java && caller.Tier != profile.JNI {
				edges[edge{caller: caller.Method, callee: callee.Method, bci: caller.BCI}] = s
				classes[caller.Name[:strings.LastIndex(caller.Name, ".")]] = true
			}
		}
	}
	invokes := disassemble(t, jdk, classPath, slices.Collect(maps.Keys(classes)))
	checked, wrong := 0, 0
	for e, example := range edges {
		// A generated class has no class file.
		code, found := invokes[e.caller.Name+e.caller.Descriptor]
		if !found {
			continue
		}
		checked++
		target := code[fmt.Sprint(e.bci)]
		// A yield ends by returning in place of the frame that entered the continuation.
		if strings.HasPrefix(target, "enterSpecial(") && strings.HasSuffix(e.callee.Name, ".doYield") {
			continue
		}
		if target != anyMethod && target != e.callee.Name[strings.LastIndex(e.callee.Name, ".")+1:]+e.callee.Descriptor {
			wrong++
			if wrong <= 5 {
				example.calls = example.calls[max(len(example.calls)-5, 0):]
				t.Errorf("%s at %d calls %.40s, not %s, in ...%v", e.caller.Name, e.bci, target, e.callee.Name, example)
			}
		}
	}
	if checked < atLeast {
		t.Errorf("checked only %d distinct calls", checked)
	}
}

// anyMethod is the target of a call that the JVM links at run time.
const anyMethod = "*"

var (
	classLine  = regexp.MustCompile(`^(?:\w+ )*(?:class|interface) ([\w.$]+)`)
	invokeLine = regexp.MustCompile(`^ +(\d+): invoke\w+ .*// \w+ (?:(\S+)\.)?"?([^":]+)"?:(\S+)`)
)

// disassemble returns the target of each invoke, by the method's name and descriptor and by bytecode index.
func disassemble(t *testing.T, jdk testjvm.JDK, classPath string, classes []string) map[string]map[string]string {
	t.Helper()
	args := append([]string{"-J-XX:TieredStopAtLevel=1", "-c", "-p", "-s", "-cp", classPath}, classes...)
	// It fails for the classes that it does not find, and shows the others.
	listing, _ := exec.Command(jdk.Tool("javap"), args...).Output()
	invokes := map[string]map[string]string{}
	var class, name string
	var code map[string]string
	for line := range strings.Lines(string(listing)) {
		switch {
		case strings.HasPrefix(line, "    descriptor: ("):
			code = map[string]string{}
			invokes[class+"."+name+strings.Fields(line)[1]] = code
		case strings.Contains(line, ": invokedynamic "):
			index, _, _ := strings.Cut(strings.TrimSpace(line), ":")
			code[index] = anyMethod
		case strings.Contains(line, ": invoke"):
			if m := invokeLine.FindStringSubmatch(line); m != nil {
				code[m[1]] = m[3] + m[4]
				if m[2] == "java/lang/invoke/MethodHandle" || m[2] == "java/lang/invoke/VarHandle" {
					code[m[1]] = anyMethod
				}
			}
		case strings.HasPrefix(line, "    "):
		case strings.HasPrefix(line, "  static {}"):
			name = "<clinit>"
		case strings.HasPrefix(line, "  "):
			head, _, _ := strings.Cut(line, "(")
			name = head[strings.LastIndex(head, " ")+1:]
			if name == class {
				name = "<init>"
			}
		case classLine.MatchString(line):
			class = classLine.FindStringSubmatch(line)[1]
		}
	}
	return invokes
}
