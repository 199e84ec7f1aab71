package text

import (
	"strings"
	"unicode/utf8"

	"jtop/internal/known"
	"jtop/internal/profile/query"
)

// Shorten cleans a Java name such as com.acme.pricing.Rules.match(int) and fits it in width cells.
// Packages shrink to their initials and then go; next the class gives way; the method is cut last.
func Shorten(name string, width int) string {
	name = Clean(name)
	excess := Width(name) - width
	if excess <= 0 {
		return name
	}
	qualified, _, _ := strings.Cut(name, "(")
	parts := strings.Split(qualified, ".")
	if len(parts) < 2 {
		return Fit(name, width)
	}
	packages, class := parts[:len(parts)-2], parts[len(parts)-2]
	method := name[len(qualified)-len(parts[len(parts)-1]):]
	for i, word := range packages {
		_, size := utf8.DecodeRuneInString(word)
		packages[i] = word[:size]
		excess -= Width(word) - Width(packages[i])
		if excess > 0 {
			continue
		}
		return Fit(strings.Join(packages, ".")+"."+class+"."+method, width)
	}
	room := width - Width(parts[len(parts)-1]) - 1
	if room < min(Width(class), 4) {
		return Fit(method, width)
	}
	if room-Width(class) < 2 {
		method = parts[len(parts)-1] // no room for any of the parameters
	}
	return Fit(Fit(class, room)+"."+method, width)
}

var primitives = map[byte]string{
	'B': "byte", 'C': "char", 'D': "double", 'F': "float", 'I': "int", 'J': "long", 'S': "short", 'Z': "boolean",
}

// Parameters turns a method descriptor such as (I[Ljava/lang/String;)V into (int, String[]).
// It returns a descriptor that it cannot read unchanged.
func Parameters(descriptor string) string {
	return parameters(descriptor, func(class string) string { return class[strings.LastIndexByte(class, '/')+1:] })
}

// FullParameters is like Parameters, with packages: (int, java.lang.String[]).
func FullParameters(descriptor string) string { return parameters(descriptor, known.JavaClassName) }

func parameters(descriptor string, spell func(class string) string) string {
	rest, ok := strings.CutPrefix(descriptor, "(")
	var types []string
	for ok && !strings.HasPrefix(rest, ")") {
		element := strings.TrimLeft(rest, "[")
		if element == "" {
			return descriptor
		}
		dimensions := strings.Repeat("[]", len(rest)-len(element))
		var name string
		if element[0] == 'L' {
			name, rest, ok = strings.Cut(element[1:], ";")
			name = spell(name)
		} else {
			name, ok = primitives[element[0]]
			rest = element[1:]
		}
		types = append(types, name+dimensions)
	}
	if !ok {
		return descriptor
	}
	return "(" + strings.Join(types, ", ") + ")"
}

// Label returns a method's name, with its parameters where they tell it from an overload.
func Label(method query.MethodCost) string {
	if method.Overloaded {
		return Clean(method.Name + Parameters(method.Descriptor))
	}
	return Clean(method.Name)
}
