// Package hserr reads the hs_err file that HotSpot writes when it crashes. It keeps the error and the crashing
// thread, and nothing of the command line, the options, the environment or the memory, which can hold secrets.
package hserr

import (
	"bufio"
	"cmp"
	"errors"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"jtop/internal/format/importer"
	"jtop/internal/profile"
	"jtop/internal/secret"
)

const (
	// HeadBytes is how far into a file its banner is looked for.
	HeadBytes = 4096
	maxLine   = 4096
	maxDetail = 300
	maxFrames = 256
)

var (
	banner = regexp.MustCompile(`(?m)^[ \t]*# +(A fatal error has been detected by|(There is insufficient memory for)) the Java Runtime Environment`)
	// failure matches the header's line with a signal, an exception of Windows, or a place in the JVM's source.
	failure  = regexp.MustCompile(`^(?:(Internal Error|Out of Memory Error) \((.*?)\)|([A-Z][A-Z_\d]+) \(0x[[:xdigit:]]+\))(?:.*\bpid=(\d+))?`)
	version  = regexp.MustCompile(`^JRE version:.*\(build ([^)]+)\)|^Java VM:.*? \((\d[^ ,]*)`)
	thread   = regexp.MustCompile(`^Current thread \(\w+\): +(\w+)(?:[^"]*"(.*)")?`)
	fault    = regexp.MustCompile(`si_code[:=] ?-?\d+ \((\w+)\)(?:, si_addr[:=] ?(0x[[:xdigit:]]+))?`)
	compiled = regexp.MustCompile(`\S+::\S+`)
)

// Begins reports whether a text is an hs_err file, by its first HeadBytes.
func Begins(head []byte) bool { return banner.Match(head) }

// Read returns a recording with the cause of death, and the crashing thread's stack as its one sample.
func Read(file io.Reader) (*profile.Recording, error) {
	crash, err := ReadCrash(file)
	if err != nil {
		return nil, err
	}
	builder := importer.New(time.Time{})
	builder.DeathReport, builder.Target.JDK = &profile.DeathReport{Crash: crash}, crash.JDK
	frames := []profile.FrameID{}
	for _, frame := range crash.Frames {
		frames = append(frames, builder.Frame(profile.Frame{Method: builder.Method(frame.Method), BCI: frame.BCI, Tier: frame.Tier}))
	}
	if len(frames) == 0 {
		frames = append(frames, builder.Frame(profile.Frame{Method: builder.Method(importer.GuessMethod("[no frames]")), BCI: profile.NoBCI}))
	}
	crashed := builder.Thread(profile.Thread{Name: cmp.Or(crash.Thread, profile.UnknownThread.Name)})
	err = builder.AddRow(profile.Key{Stack: builder.Stack(frames), Thread: crashed, Event: profile.Samples}, 1, 1)
	return builder.Finish(0), err
}

// ReadCrash reads the first report in a text. The caller bounds the text's length.
func ReadCrash(file io.Reader) (*profile.Crash, error) {
	var p parser
	lines := bufio.NewReaderSize(file, maxLine)
	for continued := false; !p.complete && p.banners < 2; {
		line, more, err := lines.ReadLine()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return nil, err
		}
		if !continued {
			p.read(strings.TrimSpace(strings.ToValidUTF8(string(line), "?")))
		}
		continued = more
	}
	if p.banners == 0 {
		return nil, errors.New("it is no hs_err file")
	}
	return p.finish(), nil
}

type parser struct {
	profile.Crash
	banners            int
	complete, inNative bool
	previous           string                // the last line that was not empty
	list               *[]profile.CrashFrame // the one that is being read
	top, native, java  []profile.CrashFrame
}

func (p *parser) read(line string) {
	switch {
	case line == "":
		return
	case line[0] == '#':
		p.readHeader(line)
	case p.banners > 0:
		p.readBody(line)
	}
	p.previous = line
}

func (p *parser) readHeader(line string) {
	text := strings.TrimSpace(line[1:])
	opening, failed, jdk := banner.FindStringSubmatch(line), failure.FindStringSubmatch(text), version.FindStringSubmatch(text)
	switch {
	case opening != nil:
		p.banners++
		if opening[2] != "" && p.banners == 1 {
			p.Kind = profile.CrashByAllocation
		}
	case p.banners == 0 || text == "":
	case failed != nil && p.Error == "":
		p.Error = failed[3] + failed[2][strings.LastIndexAny(failed[2], `/\`)+1:]
		p.PID, _ = strconv.Atoi(failed[4])
		p.Sent = strings.Contains(text, "(sent by kill)")
		kinds := map[string]profile.CrashKind{
			"": profile.CrashBySignal, "Internal Error": profile.CrashByError, "Out of Memory Error": profile.CrashByAllocation,
		}
		p.Kind = cmp.Or(p.Kind, kinds[failed[1]])
	case jdk != nil:
		p.JDK = cmp.Or(p.JDK, jdk[1], jdk[2])
	case strings.HasSuffix(p.previous, "Problematic frame:"):
		p.top = appendFrame(nil, text)
	case p.Detail != "" || strings.HasPrefix(text, "JRE version"):
	case p.Kind == profile.CrashByAllocation && banner.MatchString(p.previous),
		p.Kind == profile.CrashByError && strings.Contains(p.previous, "Internal Error"):
		p.Detail = secret.Text(strings.ToValidUTF8(text[:min(len(text), maxDetail)], ""))
	}
}

func (p *parser) readBody(line string) {
	if p.list != nil && isFrame(line) {
		*p.list = appendFrame(*p.list, line)
		return
	}
	p.list = nil
	switch {
	case strings.HasPrefix(line, "Native frames:") && p.native == nil:
		p.list = &p.native
	case strings.HasPrefix(line, "Java frames:") && p.java == nil && !strings.HasPrefix(p.previous, "JavaThread "):
		p.list = &p.java // after "JavaThread … was being processed" they are those of a thread that a collector scanned
	case strings.HasPrefix(line, "Current thread (") && p.Thread == "":
		if found := thread.FindStringSubmatch(line); found != nil {
			p.Thread, p.inNative = secret.Name(cmp.Or(found[2], found[1])), strings.Contains(line, "_thread_in_native")
		}
	case p.previous == "Current CompileTask:":
		p.Compiling = strings.Replace(compiled.FindString(line), "::", ".", 1)
	case strings.HasPrefix(line, "siginfo:") && p.Kind == profile.CrashBySignal:
		if found := fault.FindStringSubmatch(line); found != nil {
			p.Detail = strings.TrimSuffix(found[1]+" at "+found[2], " at ")
			p.Sent = p.Sent || found[1] == "SI_USER"
		}
	case strings.HasPrefix(line, "vm_info:"), line == "END.":
		p.complete = true
	}
}

func (p *parser) finish() *profile.Crash {
	p.CutOff = !p.complete
	if area, found := strings.CutPrefix(p.Detail, "fatal error: OutOfMemory encountered: "); found {
		p.Kind, p.Detail = profile.CrashByOutOfMemory, area
	}
	// The list of native frames often ends before the Java frames do.
	isJava := func(frame profile.CrashFrame) bool { return frame.Origin == profile.Java }
	p.Frames = p.native
	if len(p.Frames) == 0 {
		p.Frames = p.top
	}
	if first := slices.IndexFunc(p.Frames, isJava); first < 0 {
		p.Frames = append(p.Frames, p.java...)
	} else if same := slices.IndexFunc(p.java, isJava); same >= 0 && p.java[same].Method == p.Frames[first].Method {
		p.Frames = append(p.Frames[:first], p.java[same:]...)
	}
	if first := slices.IndexFunc(p.Frames, isJava); first >= 0 && p.inNative && p.Frames[first].BCI <= 0 {
		p.Frames[first].Tier = profile.JNI
	}
	return new(p.Crash)
}
