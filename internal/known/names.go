// Package known has what jtop knows of the JDK and of libraries by their names. It imports no other package of jtop.
package known

import (
	"slices"
	"strings"
)

// PackageOf returns the package of a class that is spelled with dots.
func PackageOf(class string) string { return Qualifier(class, "") }

// Within reports whether a name is that of a package or class, or lies inside it.
func Within(name, outer string) bool {
	rest, inside := strings.CutPrefix(name, outer)
	return inside && (rest == "" || rest[0] == '.' || rest[0] == '$')
}

// Qualifier returns what comes before the last dot of a name, or else otherwise.
func Qualifier(name, otherwise string) string {
	if dot := strings.LastIndexByte(name, '.'); dot > 0 {
		return name[:dot]
	}
	return otherwise
}

// HasAnyPrefix reports whether a name begins with one of some prefixes.
func HasAnyPrefix(name string, prefixes []string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

// Enclosing returns the member of a set that a package lies in, or "".
func Enclosing(pkg string, set map[string]bool) string {
	for pkg != "" && !set[pkg] {
		pkg = PackageOf(pkg)
	}
	return pkg
}

func setOf(words string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		set[word] = true
	}
	return set
}
