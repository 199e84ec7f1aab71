package known

import (
	"regexp"
	"strings"
)

// JavaClassName turns a JVM-internal class name into the one that jtop shows: with dots, and without
// the counters and addresses that make a generated class differ from run to run.
func JavaClassName(internal string) string {
	name := strings.ReplaceAll(internal, "/", ".")
	for _, address := range []string{"+0x", ".0x"} {
		name, _, _ = strings.Cut(name, address)
	}
	// Before JDK 15, an anonymous class ends in its identity hash.
	if rest := strings.TrimRight(name, "0123456789"); len(rest) < len(name) && strings.HasSuffix(rest, ".") {
		name = rest[:len(rest)-1]
	}
	return WithoutCounters(name)
}

// JavaMethodName is like JavaClassName, for a method of a class.
func JavaMethodName(class, method string) string {
	return JavaClassName(class) + "." + WithoutCounters(method)
}

// generators lists what the makers of classes put in a name to make it unique. The groups of a pattern stay.
// A pattern is only tried on a name that holds its mark.
var generators = []struct {
	mark    string
	pattern *regexp.Regexp
}{
	{"$$Lambda$", regexp.MustCompile(`(\$\$Lambda)\$\d+`)},
	{"$Proxy", regexp.MustCompile(`((?:^|\.)\$Proxy)\d+\b`)},
	{"jdk.proxy", regexp.MustCompile(`(\bjdk\.proxy)\d+(\.)`)},
	{"jdk.MHProxy", regexp.MustCompile(`(^jdk\.MHProxy)\d+(\.)`)},
	{"reflect.Generated", regexp.MustCompile(`(reflect\.Generated\w+Accessor)\d+\b`)},
	{"CGLIB$$", regexp.MustCompile(`(CGLIB(?:\$\$FastClass)?)\$\$[0-9a-f]+(?:_\d+)?\b`)},
	{"ByGuice$$", regexp.MustCompile(`(ByGuice)\$\$[0-9a-f]+(?:_\d+)?\b`)},
	{"CGLIB$", regexp.MustCompile(`((?:^|\.)CGLIB\$\w+)\$\d+$`)},
	{"$ByteBuddy$", regexp.MustCompile(`(\$ByteBuddy)\$(?:[[:alnum:]]{8}|\d+)\b`)},
	{"$MockitoMock$", regexp.MustCompile(`(\$MockitoMock)\$(?:[[:alnum:]]{8}|\d+)\b`)},
	{"$Hibernate", regexp.MustCompile(`(\$Hibernate(?:Proxy|BasicProxy|Instantiator|AccessOptimizer))\$[[:alnum:]]{8}\b`)},
	{"$auxiliary$", regexp.MustCompile(`(\$auxiliary)\$[[:alnum:]]{7,8}\b`)},
	{"$original$", regexp.MustCompile(`(\$original)\$[[:alnum:]]{8}\b`)},
	{"$accessor$", regexp.MustCompile(`(\$accessor)\$[[:alnum:]]{8}\b`)},
	{"_$$_", regexp.MustCompile(`(_\$\$_(?:jvst|javassist))[0-9a-f]*_[0-9a-f]+\b`)},
}

// WithoutCounters removes from a dotted Java name what its generator numbered or drew at random.
func WithoutCounters(name string) string {
	if !strings.ContainsAny(name, "$0123456789") {
		return name
	}
	for _, generator := range generators {
		if strings.Contains(name, generator.mark) {
			name = generator.pattern.ReplaceAllString(name, "${1}${2}")
		}
	}
	return name
}

// ProxiedName returns the method that a method of a generated subclass stands in for, or "".
func ProxiedName(proxy string) string {
	for _, mark := range []string{"$$SpringCGLIB.", "$$EnhancerBySpringCGLIB.", "_Subclass.", "_ClientProxy."} {
		if class, name, marked := strings.Cut(proxy, mark); marked && !strings.Contains(name, "$") {
			return class + "." + name
		}
	}
	return ""
}

// SimpleName returns a class's name without its package.
func SimpleName(class string) string { return class[strings.LastIndexByte(class, '.')+1:] }
