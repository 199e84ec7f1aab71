package alloc

import (
	"math"

	"jtop/internal/jvm/hotspot"
	"jtop/internal/monitor/agentlink"
	"jtop/internal/profile"
	"jtop/internal/profile/history"
	"jtop/internal/text"
	"jtop/jvmattach"
)

// allocSite is a class, and the stack that allocated it.
type allocSite struct {
	class     string
	stack     []jvmattach.Frame
	truncated bool
}

// allocShare is what samples stand for.
type allocShare struct{ objects, bytes int64 }

func (s allocShare) plus(other allocShare) allocShare {
	return allocShare{objects: s.objects + other.objects, bytes: s.bytes + other.bytes}
}

func (s allocShare) addTo(r *history.Recorder, key profile.Key) {
	key.State = profile.Running
	r.Add(key, uint32(min(s.objects, math.MaxUint32)), s.bytes)
}

func (c *Collector) stackOf(r *history.Recorder, site allocSite) profile.StackID {
	if c.generation != r.Generation() || c.frameBytes > maxFrameCacheBytes {
		clear(c.frames)
		c.frameBytes, c.generation = 0, r.Generation()
	}
	c.scratch = append(c.scratch[:0], r.PlainFrame(profile.Method{Name: text.TypeName(site.class), Origin: profile.Class}))
	for _, frame := range site.stack {
		c.scratch = append(c.scratch, c.frameOf(r, frame))
	}
	if site.truncated {
		c.scratch = append(c.scratch, r.PlainFrame(profile.TooDeep.Method()))
	}
	return r.Stack(c.scratch)
}

func (c *Collector) frameOf(r *history.Recorder, frame jvmattach.Frame) profile.FrameID {
	if frame.Method == nil {
		return r.PlainFrame(profile.Unloaded.Method())
	}
	id, known := c.frames[frame]
	if !known {
		id = r.Frame(profile.Frame{Method: r.Method(agentlink.JavaMethod(frame.Method)), Line: frame.Line(), BCI: frame.BCI})
		c.frames[frame] = id
		c.frameBytes += frame.Method.Bytes()
	}
	return id
}

// newLineMapper returns what gives a Kotlin method the lines of its source, which JVMTI does not know.
func newLineMapper(vm *hotspot.VM) func(*jvmattach.Method) {
	maps := vm.NewSourceMaps()
	return func(method *jvmattach.Method) {
		if lines := maps.Lines(method.Class, method.File); lines != nil {
			method.MapLines(lines)
		}
	}
}
