// Package probes holds the Java code that times methods inside the JVM: a bytecode rewriter, and the probes
// that it inserts. The agent defines these classes in java.lang, and JtopAgent is their entry.
//
// The rewriter runs in the JVM, not in jtop, so that it works on whatever other agents have made of a class,
// each time that anyone retransforms it, and never waits for jtop.
package probes

import (
	"embed"
	"io/fs"
)

//go:generate ./build.sh

//go:embed classes
var classes embed.FS

// Classes returns the class files. None extends another, so they can be defined in any order.
func Classes() [][]byte {
	names, _ := fs.Glob(classes, "classes/*") // reading what is embedded cannot fail
	files := make([][]byte, len(names))
	for i, name := range names {
		files[i], _ = classes.ReadFile(name)
	}
	return files
}
