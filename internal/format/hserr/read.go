// Package hserr reads the hs_err file that HotSpot writes when it crashes. It keeps the error and the crashing
// thread, and nothing of the command line, the options, the environment or the memory, which can hold secrets.
package hserr

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"jtop/internal/format/importer"
	"jtop/internal/format/limits"
	"jtop/internal/profile"
	"jtop/internal/secret"
)

const (
	// HeadBytes is how far into a file its banner is looked for.
	HeadBytes = 4096
	maxLine   = 4096
	maxDetail = 300
	maxFrames = 256
	// noBreakSpace is in files that were copied from a web page.
	noBreakSpace = "\u00a0"
)

var (
	banner = regexp.MustCompile(`(?m)^[ \t]*# +(A fatal error has been detected by|(There is insufficient memory for)) the Java Runtime Environment`)
	// excerpt matches the error in a file that has lost its first lines. The output of jcmd VM.info has all the rest too.
	excerpt = regexp.MustCompile(`(?m)^[ \t]*# +(?:SIG[A-Z]+|EXCEPTION_\w+|Internal Error|Out of Memory Error) \(.*\bpid=\d`)
	// failure matches the header's line with a signal, an exception of Windows, or a place in the JVM's source.
	failure = regexp.MustCompile(`^(?:(Internal Error|Out of Memory Error) \((.*?)\)|([A-Z][A-Z_\d]+) \(0x[[:xdigit:]]+\))(?:.*\bpid=(\d+))?`)
	version = regexp.MustCompile(`^JRE version:.*\((?:build )?(\d[^)]*)\)`)
	thread  = regexp.MustCompile(`^Current thread \(\w+\): +(\w+)(?:[^"]*"(.*)")?`)
	fault   = regexp.MustCompile(`si_code[:=] ?-?\d+ \((\w+)\)(?:, si_addr[:=] ?(0x[[:xdigit:]]+))?`)
	// reporting matches the functions that write the file.
	reporting = regexp.MustCompile(`^(?:void )?(?:VMError::|report_)`)
	compiled  = regexp.MustCompile(`\S+::\S+`)
)

// Begins reports whether a text is an hs_err file, by its first HeadBytes.
func Begins(head []byte) bool { return banner.Match(head) || excerpt.Match(head) }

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
		line, err := lines.ReadSlice('\n')
		if errors.Is(err, io.EOF) {
			// A line that is cut may have half a name or a number.
			p.complete = isEnd(strings.TrimSpace(string(line)))
			break
		}
		if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			return nil, err
		}
		if !continued {
			p.read(strings.TrimSpace(strings.ReplaceAll(strings.ToValidUTF8(string(line), "?"), noBreakSpace, " ")))
		}
		continued = err != nil
	}
	if p.banners == 0 && p.Kind == "" {
		return nil, limits.Damaged(errors.New("an hs_err file without its first lines"))
	}
	return p.finish(), nil
}

type parser struct {
	profile.Crash
	banners            int
	complete, inNative bool
	pastThread         bool                  // what follows is of the process, and can be any text
	previous           string                // the last line that was not empty
	list               *[]profile.CrashFrame // the one that is being read
	top, native, java  []profile.CrashFrame
}

func isEnd(line string) bool { return strings.HasPrefix(line, "vm_info:") || line == "END." }

func (p *parser) read(line string) {
	switch {
	case line == "":
		return
	case isEnd(line):
		p.complete, p.list = true, nil
	case p.pastThread || strings.Contains(line, "--  P R O C E S S  --"):
		p.pastThread, p.list = true, nil
	case line[0] == '#':
		p.readHeader(line)
	default:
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
	case text == "":
	case failed != nil && p.Error == "":
		p.Error = failed[3] + failed[2][strings.LastIndexAny(failed[2], `/\`)+1:]
		p.PID, _ = strconv.Atoi(failed[4])
		p.Sent = strings.Contains(text, "(sent by kill)")
		kinds := map[string]profile.CrashKind{
			"": profile.CrashBySignal, "Internal Error": profile.CrashByError, "Out of Memory Error": profile.CrashByAllocation,
		}
		p.Kind = cmp.Or(p.Kind, kinds[failed[1]])
	case jdk != nil:
		p.JDK = cmp.Or(p.JDK, jdk[1])
	case strings.HasSuffix(p.previous, "Problematic frame:"):
		p.top = appendFrame(nil, text)
	case p.Detail != "" || strings.HasPrefix(text, "JRE version"):
	case p.Kind == profile.CrashByAllocation && banner.MatchString(p.previous),
		p.Kind == profile.CrashByError && strings.Contains(p.previous, "Internal Error"):
		p.Detail = fmt.Sprintf("%.*s", maxDetail, secret.Text(text))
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
	}
}

func (p *parser) finish() *profile.Crash {
	p.CutOff = !p.complete || p.banners == 0
	if area, found := strings.CutPrefix(p.Detail, "fatal error: OutOfMemory encountered: "); found {
		p.Kind, p.Detail = profile.CrashByOutOfMemory, area
	}
	// The list of native frames often ends before the Java frames do. A list that is still being read is cut off.
	isJava := func(frame profile.CrashFrame) bool { return frame.Origin == profile.Java }
	p.Frames = p.native
	if len(p.Frames) == 0 {
		p.Frames = p.top
	}
	if first := slices.IndexFunc(p.Frames, isJava); first < 0 {
		p.Frames = append(p.Frames, p.java...)
	} else if same := slices.IndexFunc(p.java, isJava); same >= 0 && p.java[same].Method == p.Frames[first].Method && p.list != &p.java {
		p.Frames = append(p.Frames[:first], p.java[same:]...)
	}
	// The interpreter shows a native method as any other at its first bytecode.
	if first := slices.IndexFunc(p.Frames, isJava); first > 0 && p.Frames[first].BCI == 0 {
		if callee := p.Frames[first-1]; p.inNative || callee.Origin == profile.Native && !callee.InJVM() {
			p.Frames[first].Tier = profile.JNI
		}
	}
	for len(p.Frames) > 1 && p.Kind != profile.CrashBySignal && reporting.MatchString(p.Frames[0].Name) {
		p.Frames = p.Frames[1:]
	}
	return new(p.Crash)
}
