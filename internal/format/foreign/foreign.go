// Package foreign names the files that people bring to jtop, and that it cannot read.
package foreign

import (
	"encoding/hex"
	"errors"
	"regexp"
)

// HeadBytes is how much of a file tells its format.
const HeadBytes = 512

func packed(name, command string) string {
	return "it is packed with " + name + ": unpack it with `" + command + "`"
}

var formats = []struct {
	magic *regexp.Regexp // of the file's head in hexadecimal
	cure  string
}{
	{regexp.MustCompile(`^(04224d18|02214c18)`), packed("LZ4", "lz4 -d FILE UNPACKED")},
	{regexp.MustCompile(`^(28b52ffd|5.2a4d18)`), packed("zstd", "zstd -d FILE -o UNPACKED")},
	{regexp.MustCompile(`^fd377a585a00`), packed("xz", "xz -dc FILE > UNPACKED")},
	{regexp.MustCompile(`^425a683.314159265359`), packed("bzip2", "bzip2 -dc FILE > UNPACKED")},
	{regexp.MustCompile(`^377abcaf271c`), packed("7-Zip", "7z x FILE")},
	{regexp.MustCompile(`^.{514}7573746172(00|202000)`), packed("tar", "tar -xf FILE")},
	{coreMagic, coreCure},
	{regexp.MustCompile(`^` + hex.EncodeToString([]byte("ProblemType: Crash\n"))), packed("Apport", "apport-unpack FILE FOLDER")},
	{
		regexp.MustCompile(`^0012` + hex.EncodeToString([]byte("portable heap dump"))),
		"it is a portable heap dump (.phd) of OpenJ9, and jtop reads only HPROF: open it in Eclipse MAT with the DTFJ plug-in",
	},
}

var texts = []struct {
	mark *regexp.Regexp
	cure string
}{
	{regexp.MustCompile(`(?m)^.?0SECTION +TITLE`), "it is a javacore of OpenJ9, and jtop reads only HotSpot's thread dumps: open it in IBM's Thread and Monitor Dump Analyzer"},
	{regexp.MustCompile(`<verbosegc[ >]`), "it is a GC log of OpenJ9, and jtop reads only HotSpot's: open it in IBM's GCMV"},
	{regexp.MustCompile(`===== FULL THREAD DUMP =|(?:BEA|Oracle) JRockit`), "it is a file of JRockit, and jtop reads only HotSpot's"},
	{
		regexp.MustCompile(`(?m)^Debugger attached successfully`),
		"it is from `jstack -F` or jhsdb, whose layout jtop does not read: run `jtop threads -p PID --stacks`, which works on a hung JVM too",
	},
	{regexp.MustCompile(`^\s*TID +ID +ROLE +JAVA +STATE`), "it is a list of threads without their stacks: make one with `jtop threads -p PID --stacks`"},
}

// Explain says what a file is and what to do with it, if its head is that of a format which jtop can only name.
func Explain(head []byte) error {
	digits := hex.EncodeToString(head[:min(len(head), HeadBytes)])
	for _, format := range formats {
		if format.magic.MatchString(digits) {
			return errors.New(format.cure)
		}
	}
	for _, text := range texts {
		if text.mark.Match(head[:min(len(head), HeadBytes)]) {
			return errors.New(text.cure)
		}
	}
	return nil
}
