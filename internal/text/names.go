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

// FitAmong is Fit for one of some rows. If that would make it read like another, it cuts the name where they agree.
func FitAmong(name string, others []string, width int) string {
	const leastWidth = 8
	name = Clean(name)
	fitted := Fit(name, width)
	if fitted == name || width < leastWidth {
		return fitted
	}
	visible, agreed := strings.TrimSuffix(fitted, "…"), len(name)
	var alike []string
	for _, other := range others {
		if other = Clean(other); other != name && strings.HasPrefix(other, visible) {
			alike = append(alike, other)
			for !strings.HasPrefix(other, name[:agreed]) {
				agreed--
			}
		}
	}
	start := wordStart(name, agreed, width/2)
	if alike == nil || start == 0 {
		return fitted
	}
	longest := Width(name[start:])
	for i := range alike {
		alike[i] = alike[i][start:]
		longest = max(longest, Width(alike[i]))
	}
	head := prefix(name[:start], max(width-longest, width/3)-1) + "…"
	return head + FitAmong(name[start:], alike, width-Width(head))
}

// wordStart goes back from a place to the start of its word, of which a number is part: exec-12. It goes only so far.
func wordStart(s string, at, most int) int {
	isLetter := func(i int) bool { return 'a' <= s[i]|0x20 && s[i]|0x20 <= 'z' }
	for at > 0 && (at == len(s) || !utf8.RuneStart(s[at])) {
		at--
	}
	for i := at; i > max(0, at-most); i-- {
		if isLetter(i) && !isLetter(i-1) {
			return i
		}
	}
	for i := at; i > max(0, at-most); i-- {
		if s[i-1] < '0' {
			return i
		}
	}
	return at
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

// Label returns a method's name, with its parameters where they tell it from an overload. A function without a symbol
// is "in" the one that it works for.
func Label(method query.MethodCost) string {
	if method.Within != "" {
		return Clean("in " + method.Within + " (" + method.Name + ")")
	}
	if method.Overloaded {
		return Clean(method.Name + Parameters(method.Descriptor))
	}
	return Clean(method.Name)
}
