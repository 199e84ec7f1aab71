package precise

import (
	"strings"

	"jtop/internal/profile"
)

// A class is hot from one part in so many of the samples.
const hotClassShare = 1000

// hotCode is what some CPU samples say about the compiled code that ran.
type hotCode struct {
	total       int64
	approximate map[string]int64 // by the class whose retransformation discards the code
	threads     map[profile.ThreadID]*threadCode
}

type threadCode struct {
	total   int64
	running map[profile.Method]bool // seen in its own code, or in code that it inlined
	onStack map[profile.Method]int64
}

func findHotCode(recording *profile.Recording, query profile.Query) *hotCode {
	hot := &hotCode{approximate: map[string]int64{}, threads: map[profile.ThreadID]*threadCode{}}
	var frames []profile.FrameID
	for _, row := range recording.Rows(query) {
		frames = recording.AppendFrames(frames[:0], row.Stack)
		hot.add(&recording.Tables, row, frames)
	}
	return hot
}

func (h *hotCode) add(tables *profile.Tables, row *profile.Row, frames []profile.FrameID) {
	thread := h.threads[row.Thread]
	if thread == nil {
		thread = &threadCode{running: map[profile.Method]bool{}, onStack: map[profile.Method]int64{}}
		h.threads[row.Thread] = thread
	}
	h.total += row.Weight
	thread.total += row.Weight

	seen := map[profile.MethodID]bool{}
	inLeafCode, approximate, class := true, false, ""
	for _, id := range frames {
		frame := tables.Frames[id]
		method := tables.Methods[frame.Method]
		if method.Origin != profile.Java {
			continue
		}
		if !seen[frame.Method] {
			seen[frame.Method] = true
			thread.onStack[method] += row.Weight
		}
		if !inLeafCode {
			continue
		}
		approximate = approximate || frame.Approximate
		// The outermost class is the one that the least other code depends on.
		if !isGenerated(classOf(method)) {
			class = classOf(method)
		}
		inLeafCode = frame.Tier == profile.Inlined
		if !inLeafCode {
			thread.running[method] = true
		}
	}
	if approximate && class != "" {
		h.approximate[class] += row.Weight
	}
}

func classOf(method profile.Method) string {
	return method.Name[:max(0, strings.LastIndexByte(method.Name, '.'))]
}

// isGenerated recognises the classes that the JVM makes for lambdas, which cannot be retransformed.
func isGenerated(class string) bool {
	return strings.HasSuffix(class, "$$Lambda") || strings.HasPrefix(class, "java.lang.invoke.LambdaForm$")
}

func (h *hotCode) approximateClasses() map[string]bool {
	classes := map[string]bool{}
	for class, weight := range h.approximate {
		if weight >= h.total/hotClassShare {
			classes[class] = true
		}
	}
	return classes
}

// endlessMethods returns the methods that take time themselves, and that some thread was hardly ever outside of.
func (h *hotCode) endlessMethods() map[profile.Method]bool {
	methods := map[profile.Method]bool{}
	for _, thread := range h.threads {
		for method := range thread.running {
			if thread.onStack[method] >= thread.total*9/10 {
				methods[method] = true
			}
		}
	}
	return methods
}
