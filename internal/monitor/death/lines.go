package death

import (
	"archive/zip"
	"cmp"
	"io"
	"path"
	"slices"
	"strings"
	"time"

	"jtop/internal/jvm/proc"
	"jtop/internal/known"
	"jtop/internal/profile"
)

const (
	maxClassPath  = 1000
	maxJarBytes   = 512 << 20
	maxReadBytes  = 64 << 20 // of all jars, whose tables of contents are held in memory
	maxClassBytes = 8 << 20
	framesToPlace = 3
)

// addLines finds the lines of the application's innermost frames, which an hs_err file lacks. The JVM's memory is gone,
// so they come from the class path.
func (f *files) addLines(crash *profile.Crash, recording *profile.Recording, classPath string) {
	for _, property := range recording.JVMReport.Properties {
		if property.Name == "java.class.path" {
			classPath = cmp.Or(classPath, property.Value)
		}
	}
	classes := classReader{files: f, started: recording.Target.Started, left: maxReadBytes}
	for i, placed := 0, 0; i < len(crash.Frames) && placed < framesToPlace; i++ {
		frame := &crash.Frames[i]
		if !recording.Application.Owns(frame.Method) {
			continue
		}
		placed++
		name := strings.ReplaceAll(known.Qualifier(frame.Name, ""), ".", "/") + ".class"
		for _, entry := range strings.SplitN(classPath, ":", maxClassPath) {
			if class := classes.read(entry, name); class != nil {
				frame.File, frame.Line = placeIn(class, frame)
				break
			}
		}
	}
}

type classReader struct {
	*files
	started time.Time
	jar     io.ReaderAt
	left    int
}

func (c *classReader) ReadAt(into []byte, offset int64) (int, error) {
	if c.left -= len(into); c.left < 0 {
		return 0, io.ErrUnexpectedEOF
	}
	return c.jar.ReadAt(into, offset)
}

// read returns a class from an entry of the class path, or nil. A file that is younger than the JVM may have other lines.
func (c *classReader) read(entry, name string) []byte {
	file, err := proc.OpenBelow(c.startOf(entry), path.Join(entry, name))
	inFolder := err == nil
	if !inFolder {
		file, err = proc.OpenBelow(c.startOf(entry), entry)
	}
	if err != nil {
		return nil
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil || info.Size() > maxJarBytes || info.ModTime().After(c.started) {
		return nil
	}
	if inFolder {
		return readClassFile(file, nil)
	}
	c.jar = file
	jar, err := zip.NewReader(c, info.Size())
	if err != nil {
		return nil
	}
	i := slices.IndexFunc(jar.File, func(f *zip.File) bool { return strings.TrimPrefix(f.Name, "BOOT-INF/classes/") == name })
	if i < 0 {
		return nil
	}
	return readClassFile(jar.File[i].Open())
}

func readClassFile(file io.ReadCloser, err error) []byte {
	if err != nil {
		return nil
	}
	defer file.Close()
	class, _ := io.ReadAll(io.LimitReader(file, maxClassBytes)) // a part of a class gives no line
	return class
}

// cursor reads a class file. Past its end it gives zeros, which end every loop.
type cursor []byte

func (c *cursor) take(n int) cursor {
	n = min(max(n, 0), len(*c))
	taken := (*c)[:n]
	*c = (*c)[n:]
	return taken
}

func (c *cursor) number(size int) (n int) {
	for _, b := range c.take(size) {
		n = n<<8 | int(b)
	}
	return n
}

// texts reads the constant pool, and returns its strings.
func (c *cursor) texts() map[int]string {
	const text, long, double = 1, 5, 6
	sizes := map[int]int{3: 4, 4: 4, long: 8, double: 8, 7: 2, 8: 2, 9: 4, 10: 4, 11: 4, 12: 4, 15: 3, 16: 2, 17: 4, 18: 4, 19: 2, 20: 2}
	texts := map[int]string{}
	for i, count := 1, c.number(2); i < count; i++ {
		tag := c.number(1)
		c.take(sizes[tag])
		switch tag {
		case text:
			texts[i] = string(c.take(c.number(2)))
		case long, double:
			i++
		}
	}
	return texts
}

func (c *cursor) attributes(texts map[int]string) map[string]cursor {
	found := map[string]cursor{}
	for left := c.number(2); left > 0 && len(*c) > 0; left-- {
		name := texts[c.number(2)]
		found[name] = c.take(c.number(4))
	}
	return found
}

// placeIn returns a class's source file, and the line of a frame in it or 0.
func placeIn(class cursor, frame *profile.CrashFrame) (file string, line int32) {
	class.take(8) // magic and version
	texts := class.texts()
	class.take(6) // flags, name and superclass
	class.take(2 * class.number(2))
	var code cursor
	for range 2 { // fields, then methods
		for range class.number(2) {
			class.take(2)
			name, descriptor, attributes := texts[class.number(2)], texts[class.number(2)], class.attributes(texts)
			if descriptor == frame.Descriptor && strings.HasSuffix(frame.Name, "."+name) {
				code = attributes["Code"]
			}
		}
	}
	code.take(4) // sizes of the frame
	code.take(code.number(4))
	code.take(8 * code.number(2))
	table, nearest := code.attributes(texts)["LineNumberTable"], -1
	for range table.number(2) {
		start, number := table.number(2), table.number(2)
		if start > nearest && start <= int(frame.BCI) {
			nearest, line = start, int32(number)
		}
	}
	source := class.attributes(texts)["SourceFile"]
	return texts[source.number(2)], line
}
