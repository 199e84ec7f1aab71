package hotspot

import (
	"path"
	"strings"
)

// Command returns the main class or jar with its arguments, or "" if the launcher did not say.
func (vm *VM) Command() string {
	r := vm.reader()
	return r.cString(r.static(vm.structs.field("Arguments::_java_command")), pageSize)
}

// MainName returns the main class or the jar's file name, or "" if the launcher did not say.
func (vm *VM) MainName() string { return mainName(vm.Command(), vm.classPath) }

// mainName has to find where a path ends, since the launcher joins it to the arguments with plain spaces.
func mainName(command string, classPath func() string) string {
	first, rest, _ := strings.Cut(strings.TrimSpace(command), " ")
	switch {
	case first == "":
		return ""
	case rest == "":
		return path.Base(first)
	case strings.HasPrefix(first, "jdk.compiler/") && strings.Contains(first, ".launcher."): // java Main.java
		if file, _, found := strings.Cut(rest+" ", ".java "); found {
			return path.Base(file + ".java")
		}
		first, _, _ = strings.Cut(rest, " ")
		return path.Base(first)
	}
	// With -jar, the class path is the jar.
	if jar := classPath(); jar != "" && strings.HasPrefix(command+" ", jar+" ") {
		return path.Base(jar)
	}
	return path.Base(first)
}

// classPath prefers the counter, which the program cannot change and no collection moves.
func (vm *VM) classPath() string {
	const property, counter = "java.class.path", "java.property.java.class.path"
	if c, _ := vm.counters(); c.has(counter) {
		text, _, _ := strings.Cut(string(c.value(counter)), "\x00")
		return text
	}
	properties, _ := vm.Properties()
	for _, p := range properties {
		if p.Name == property {
			return p.Value
		}
	}
	return ""
}
