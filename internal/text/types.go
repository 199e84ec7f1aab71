package text

import (
	"strings"

	"jtop/internal/known"
)

// TypeName turns the JVM's name of a class, such as java/util/List or [[I, into java.util.List or int[][].
func TypeName(class string) string {
	element := strings.TrimLeft(class, "[")
	dimensions := strings.Repeat("[]", len(class)-len(element))
	if dimensions != "" && len(element) == 1 && primitives[element[0]] != "" {
		return primitives[element[0]] + dimensions
	}
	if dimensions != "" {
		element = strings.TrimSuffix(strings.TrimPrefix(element, "L"), ";")
	}
	return known.JavaClassName(element) + dimensions
}
