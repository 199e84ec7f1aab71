package hotspot

import (
	"fmt"
	"strings"
	"time"
)

const maxSourceMapBytes = 1<<16 - 1

// sourceMap is a Kotlin class's SMAP (JSR 45). The compiler numbers the lines of inline functions on from the end of the
// file. The stratum Kotlin says where each came from, and KotlinDebug which line called it.
type sourceMap []lineRun

// lineRun maps count lines from first on, in steps of so many, to the source's lines from source on.
type lineRun struct{ first, count, step, source int32 }

// parseSourceMap keeps the runs that lead into a file, those of the code itself before those of its call.
func parseSourceMap(text, file string) (runs sourceMap) {
	var section string
	var fileID int32
	inFile := map[int32]bool{}
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		switch {
		case strings.HasPrefix(line, "*"):
			section = line
			if section == "*F" {
				clear(inFile)
			}
		case section == "*F":
			var id int32
			if _, err := fmt.Sscan(strings.TrimPrefix(line, "+"), &id); err == nil {
				inFile[id] = strings.HasSuffix(line, " "+file)
			}
		case section == "*L": // SOURCE[#FILE][,COUNT]:FIRST[,STEP]
			run := lineRun{count: 1, step: 1}
			from, to, _ := strings.Cut(line, ":")
			from, count, _ := strings.Cut(from, ",")
			_, _ = fmt.Sscanf(from, "%d#%d", &run.source, &fileID) // what is left out keeps its value
			_, _ = fmt.Sscan(count, &run.count)
			_, _ = fmt.Sscanf(to, "%d,%d", &run.first, &run.step)
			if inFile[fileID] && run.step > 0 {
				runs = append(runs, run)
			}
		}
	}
	return runs
}

// sourceLine turns a line of the class file into one of its source file, or 0 if it has none there.
func (m sourceMap) sourceLine(line int32) int32 {
	if len(m) == 0 {
		return line
	}
	for _, run := range m {
		if line >= run.first && (line-run.first)/run.step < run.count {
			return run.source + (line-run.first)/run.step
		}
	}
	return 0
}

func hasSourceMap(file string) bool { return strings.HasSuffix(file, ".kt") }

// sourceMapText finds a class's SMAP. Most JVMs keep that attribute only for a debugger, but since Kotlin 1.8 an
// annotation repeats it, among the last entries of the constant pool.
func (c *Code) sourceMapText(class, pool, entries uint64) string {
	const start, searched = "SMAP\n", 64
	l := &c.method
	if r := c.reader(); l.debugExtension.found {
		if text := r.get(class, l.debugExtension); text != 0 {
			return r.cString(text, maxSourceMapBytes)
		}
	}
	for index := entries - 1; index > 0 && index+searched >= entries; index-- {
		r := c.reader()
		symbol := r.u64(pool+l.poolBytes+8*index) &^ 1
		if body := symbol + l.symbol.body.offset; string(r.bytes(body, uint64(len(start)), maxSymbolBytes)) == start {
			return string(r.bytes(body, r.get(symbol, l.symbol.length), maxSourceMapBytes))
		}
	}
	return ""
}

// SourceMaps finds the source maps of classes that are known only by name. It is not safe for concurrent use.
type SourceMaps struct {
	vm       *VM
	code     *Code
	objects  *objects
	classes  map[string]uint64
	nextList time.Time
}

// NewSourceMaps reads nothing yet.
func (vm *VM) NewSourceMaps() *SourceMaps { return &SourceMaps{vm: vm} }

// Lines returns what turns the lines of a class file into those of its source, or nil if they are the same.
func (s *SourceMaps) Lines(class, file string) func(int32) int32 {
	const listShare = 20 // listing the classes may take this part of the time
	if !hasSourceMap(file) {
		return nil
	}
	if s.code == nil {
		s.code, _ = s.vm.Code()
		s.objects, _ = s.vm.newObjects()
	}
	code, o := s.code, s.objects
	if code == nil || o == nil {
		return nil
	}
	code.Forget()
	if began := time.Now(); s.classes[class] == 0 && began.After(s.nextList) {
		s.classes = map[string]uint64{}
		o.eachClass(s.vm.reader(), func(address uint64, name string) { s.classes[name] = address })
		s.nextList = began.Add(listShare * time.Since(began))
	}
	r, address := s.vm.reader(), s.classes[class]
	pool := r.get(address, o.classLayout.constants)
	if code.method.symbol.read(r, r.get(address, code.method.className)) != class {
		return nil
	}
	return parseSourceMap(code.sourceMapText(address, pool, r.get(pool, code.method.poolLength)), file).sourceLine
}
