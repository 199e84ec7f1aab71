package hserr

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"

	"jtop/internal/known"
	"jtop/internal/profile"
)

var (
	// javaFrame matches "j  a.B.c(I)V+12" and "J 41% c2 a.B.c(I)V (9 bytes) @ 0x…".
	javaFrame = regexp.MustCompile(`^[jJA] +(?:\d+[%!]* +)?(?:([cC][12]|jvmci|JVMCI) +)?([^ (]+)\.([^ (.]+)(\([^ )]*\)[^ +]+)(?:\+(\d+))?`)
	// nativeFrame matches "C  [libz.so.1+0x1f0]  deflate+0x2c", of which the symbol can be missing.
	nativeFrame = regexp.MustCompile(`^[CV] +\[(.+?)(\+0x[[:xdigit:]]+)?\] *(.*?)(?:\+0x[[:xdigit:]]+.*)?$`)
)

func isFrame(line string) bool {
	return len(line) > 2 && line[1] == ' ' && strings.IndexByte("CVvjJA", line[0]) >= 0
}

func appendFrame(frames []profile.CrashFrame, line string) []profile.CrashFrame {
	if len(frames) >= maxFrames || !isFrame(line) {
		return frames
	}
	frame := profile.CrashFrame{BCI: profile.NoBCI}
	java, native := javaFrame.FindStringSubmatch(line), nativeFrame.FindStringSubmatch(line)
	switch {
	case java != nil:
		frame.Method = profile.Method{Name: known.JavaMethodName(java[2], java[3]), Descriptor: java[4]}
		frame.Tier = map[string]profile.Tier{"c1": profile.C1, "c2": profile.C2}[strings.ToLower(java[1])]
		bci, err := strconv.ParseUint(java[5], 10, 16)
		if err == nil && line[0] == 'j' {
			frame.Tier, frame.BCI = profile.Interpreted, int32(bci)
		}
		if strings.Contains(line, " (0 bytes)") {
			frame.Tier = profile.JNI
		}
	case native != nil:
		symbol, _, _ := strings.Cut(native[3], "(")
		frame.Method = profile.Method{Name: cmp.Or(symbol, native[1]+native[2]), File: native[1], Origin: profile.Native}
	case line[0] == 'v':
		name, _, _ := strings.Cut(strings.TrimLeft(line[1:], " ~"), " 0x")
		frame.Method = profile.Method{Name: cmp.Or(name, "stub"), Origin: profile.Stub}
	default:
		frame.Method = profile.Method{Name: "[unknown code]", Origin: profile.Marker}
	}
	return append(frames, frame)
}
