package importer

import (
	"regexp"
	"strings"

	"jtop/internal/known"
	"jtop/internal/profile"
)

const (
	javaPackage = `(?:[\pL\d_$]+[./])*`
	// A generated class may end in an address or a hash.
	classSuffix = `(?:[./+]0x[[:xdigit:]]+|[./]\d+)*`
	methodPart  = `([\pL_$<][\pL\d_$>-]*)(\(.*)?$`
)

var (
	// javaMethod matches a method of a class that is capitalised or nested. The JDK's perf map puts the return type first.
	javaMethod = regexp.MustCompile(`^(?:[\w$.]+(?:\[\])* )?(` + javaPackage + `(?:\p{Lu}|[\pL\d_]*\$)[\pL\d_$]*` + classSuffix + `)\.` + methodPart)
	// perfMethod matches perf-map-agent's Lcom/acme/Cart;::total, and what the scripts that collapse stacks make of that.
	perfMethod = regexp.MustCompile(`^(` + javaPackage + `[\pL\d_$]+` + classSuffix + `)([;:](?:::|\.)|::)` + methodPart)
	library    = regexp.MustCompile(`\.so(\.|\+|$)`)
)

// GuessMethod tells from a name alone what kind of code it is. It spells Java names as jtop does, so
// that a file from another tool can be the baseline of a live profile.
func GuessMethod(name string) profile.Method {
	if strings.HasPrefix(name, "[") && strings.HasSuffix(name, "]") {
		return profile.Method{Name: name, Origin: profile.Marker}
	}
	if parts := perfMethod.FindStringSubmatch(name); parts != nil && (parts[2] != "::" || strings.Contains(parts[1], "/")) {
		// The L that begins a class's signature is not part of its name. No package begins with a capital.
		return javaMethodOf(strings.TrimPrefix(parts[1], "L"), parts[3], parts[4])
	}
	if parts := javaMethod.FindStringSubmatch(name); parts != nil && !library.MatchString(name) {
		return javaMethodOf(parts[1], parts[2], parts[3])
	}
	return profile.Method{Name: name, Origin: profile.Native}
}

func javaMethodOf(class, name, signature string) profile.Method {
	method := profile.Method{Name: known.JavaMethodName(class, name), Origin: profile.Java}
	method.Descriptor = descriptorOf(signature)
	if method.Descriptor == "" {
		method.Name += signature
	}
	return method
}

var (
	// JvmDescriptor matches one in the JVM's spelling, or with another sign in place of each semicolon.
	JvmDescriptor = regexp.MustCompile(`^\((?:\[*(?:[BCDFIJSZ]|L[\pL\d_$/.]+[;:|]))*\)\[*(?:[BCDFIJSZV]|L[\pL\d_$/.]+[;:|]?)`)
	parameterList = regexp.MustCompile(`^\((?:[\pL\d_$.]+(?:\[\])*(?:, ?)?)*\)$`)
	toSemicolons  = strings.NewReplacer("|", ";", ":", ";", ".", "/")
	typeLetters   = map[string]string{
		"byte": "B", "char": "C", "double": "D", "float": "F", "int": "I", "long": "J", "short": "S", "boolean": "Z",
	}
)

// descriptorOf returns the JVM's spelling of a signature, or "" if it is none. A list of parameters
// such as (int, java.lang.String) gives a descriptor without a return type.
func descriptorOf(signature string) string {
	if JvmDescriptor.FindString(signature) == signature {
		descriptor := toSemicolons.Replace(signature)
		if _, result, _ := strings.Cut(descriptor, ")"); strings.Contains(result, "L") && !strings.HasSuffix(result, ";") {
			descriptor += ";"
		}
		return descriptor
	}
	if !parameterList.MatchString(signature) {
		return ""
	}
	var descriptor strings.Builder
	for parameter := range strings.FieldsFuncSeq(signature, func(r rune) bool { return strings.ContainsRune("(), ", r) }) {
		element := strings.TrimRight(parameter, "[]")
		descriptor.WriteString(strings.Repeat("[", (len(parameter)-len(element))/2))
		if letter, primitive := typeLetters[element]; primitive {
			descriptor.WriteString(letter)
		} else {
			descriptor.WriteString("L" + strings.ReplaceAll(element, ".", "/") + ";")
		}
	}
	return "(" + descriptor.String() + ")"
}
