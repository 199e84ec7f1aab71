package hprof

import (
	"fmt"
	"slices"
	"strings"

	"jtop/internal/analysis/inspect"
	"jtop/internal/known"
)

// Reference is how one object refers to another.
type Reference struct {
	Owner  string // the class that declares the field; "" for an element or a local variable
	Name   string // a field's name, an index in brackets, or a local variable's frame
	Static bool
	Local  bool
}

// String names the reference in full, as in com.acme.Cache.entries.
func (r Reference) String() string {
	switch {
	case r.Local && r.Name == "":
		return "a local variable"
	case r.Local:
		return "a local variable in " + r.Name
	case r.Owner == "":
		return r.Name
	}
	return r.Owner + "." + r.Name
}

// Short names the reference without its package.
func (r Reference) Short() string {
	if method, place, _ := strings.Cut(r.Name, "("); r.Local && strings.Contains(method, ".") {
		dot := strings.LastIndexByte(method, '.')
		r.Name = known.SimpleName(method[:dot]) + method[dot:]
		if place != "" {
			r.Name += "(" + place
		}
	}
	r.Owner = known.SimpleName(r.Owner)
	return r.String()
}

// References finds how an object refers to each of some others, with one pass over an array.
func (d *Dump) References(from Object, to []Object) []Reference {
	found, at := make([]Reference, len(to)), int(d.offsets[from])
	if d.data[at] != tagObjectArray {
		for i, o := range to {
			found[i] = d.reference(from, o)
		}
		return found
	}
	wanted := newIDTable(len(to))
	for i, o := range to {
		*wanted.slot(d.address(o)) = idSlot{d.address(o), uint32(i + 1)}
	}
	for i, values, left := 0, d.valuesAt(at), len(to); i < int(d.shapes[from].length) && left > 0; i++ {
		if n := wanted.slot(d.id(values + i*d.idBytes)).number; n != 0 && found[n-1].Name == "" {
			found[n-1].Name, left = fmt.Sprintf("[%d]", i), left-1
		}
	}
	return found
}

// reference finds how an object refers to another. Its Name is "" if it does not.
func (d *Dump) reference(from, to Object) (found Reference) {
	if from == Root {
		return found
	}
	target := d.address(to)
	if c := d.mirrored(from); c != nil {
		d.classReferences(c, func(name string, id uint64) {
			if id == target && found.Name == "" {
				found = Reference{Owner: c.name, Name: name, Static: !strings.HasPrefix(name, "<")}
			}
		})
		return found
	}
	if d.data[d.offsets[from]] == tagObjectArray && d.classOf(from).id != target {
		return d.References(from, []Object{to})[0]
	}
	d.eachField(from, func(declarer *class, f field) {
		if f.kind == typeReference && found.Name == "" && d.id(f.offset) == target {
			found = Reference{Owner: declarer.name, Name: f.name}
		}
	})
	if found.Name != "" {
		return found
	}
	// The outermost frame has had the object for longest.
	for _, l := range slices.Backward(d.locals[d.address(from)]) {
		if l.id == target {
			return Reference{Name: l.frame, Local: true}
		}
	}
	if c := d.classOf(from); c.id == target {
		return Reference{Owner: c.name, Name: "<class>"}
	}
	return found
}

// holderOf returns the field that is to blame for an object: the last one on its path that is static, or is not the
// JDK's. Where there is none, the name describes the root.
func (d *Dump) holderOf(o Object) Reference {
	held := d.held[o]
	if d.from(held) != Root {
		return d.reference(d.from(held), held)
	}
	return Reference{Name: d.describeRoot(held)}
}

// Path returns a shortest path to an object: a GC root, and then each reference. It is nil if there is none.
func (d *Dump) Path(o Object) []string {
	const head, tail = 12, 24
	if o == Root || d.via[o] == unreached {
		return nil
	}
	route, before := d.route(o, tail)
	if before > 0 {
		skipped, end := max(0, before-head), d.from(route[0])
		for range skipped {
			end = d.from(end)
		}
		start, _ := d.route(end, head)
		if skipped > 0 {
			return slices.Concat(d.steps(start), []string{fmt.Sprintf("… %d more references", skipped)}, d.steps(route))
		}
		route = append(start, route...)
	}
	return d.steps(route)
}

// steps names how each object of a route is reached, and a run of like steps once.
func (d *Dump) steps(route []Object) (steps []string) {
	last, run := "", 0
	for _, o := range route {
		from := d.from(o)
		reference := d.reference(from, o)
		step := reference.String()
		switch {
		case from == Root:
			step = d.describeRoot(o)
		case reference.Static:
			step = "static " + step
		case d.classOf(from).isThread && d.from(from) != Root:
			step += " of " + d.Describe(from)
		}
		if step != last {
			steps, last, run = append(steps, step), step, 1
		} else {
			run++
			steps[len(steps)-1] = fmt.Sprintf("%s, %d times", step, run)
		}
	}
	return steps
}

// Describe names an object: by its class, with an array's length, and a class or thread by its own name.
func (d *Dump) Describe(o Object) string {
	c := d.classOf(o)
	if mirrored := d.mirrored(o); mirrored != nil {
		return "class " + mirrored.name
	}
	if c.isThread {
		return fmt.Sprintf("thread %q", inspect.ThreadName(heap{d}, d.address(o)))
	}
	if c.elementType != 0 {
		return strings.Replace(c.name, "[]", fmt.Sprintf("[%d]", d.shapes[o].length), 1)
	}
	return c.name
}
