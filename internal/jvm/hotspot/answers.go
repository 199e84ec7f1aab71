package hotspot

import (
	"regexp"
	"strconv"
	"strings"

	"jtop/internal/profile"
	"jtop/internal/text"
)

var jniReferencesLine = regexp.MustCompile(`^JNI global ref(?:erence)?s: (\d{1,15})(?:, weak refs: (\d{1,15}))?`)

// ParseJNIReferences reads the end of the answer to Thread.print.
func ParseJNIReferences(answer string) (references profile.JNIReferences, found bool) {
	match := jniReferencesLine.FindStringSubmatch(answer[strings.LastIndex(answer, "\nJNI global ref")+1:])
	if match == nil {
		return references, false
	}
	references.Global, _ = strconv.ParseInt(match[1], 10, 64)
	if weak, err := strconv.ParseInt(match[2], 10, 64); err == nil {
		references.Weak = &weak
	}
	return references, true
}

// ParseHistogram reads the answer to GC.class_histogram. It adds up classes of one name, as several loaders and
// each lambda have their own.
func ParseHistogram(answer string) map[string]profile.ClassCount {
	classes := map[string]profile.ClassCount{}
	for line := range strings.Lines(answer) {
		// Rank, objects, bytes, class and, after JDK 8, module.
		words := strings.Fields(line)
		if len(words) < 4 || !strings.HasSuffix(words[0], ":") {
			continue
		}
		objects, objectsErr := strconv.ParseUint(words[1], 10, 48)
		bytes, bytesErr := strconv.ParseUint(words[2], 10, 48)
		if objectsErr == nil && bytesErr == nil {
			name := text.TypeName(words[3][:min(len(words[3]), maxSymbolBytes)])
			sum := classes[name]
			classes[name] = profile.ClassCount{Name: name, Objects: sum.Objects + int64(objects), Bytes: sum.Bytes + int64(bytes)}
		}
	}
	return classes
}
