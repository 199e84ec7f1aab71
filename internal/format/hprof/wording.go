package hprof

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"jtop/internal/known"
	"jtop/internal/profile"
	"jtop/internal/text"
)

// contents finds what a candidate keeps in its collections. A class of the program's own says more than String does.
func (s *suspectSearch) contents(c candidate) profile.Contents {
	amounts := make([]Amount, len(s.all))
	s.eachMember(c, func(member node) {
		s.walk(member, func(v node) bool {
			class := s.classOf(s.objects[v])
			isChain := class.isOwner && class == s.classOf(s.objects[member])
			if class.isContainer || isChain {
				amounts[class.family].add(s.Size(s.objects[v]))
			} else {
				amounts[class.family].add(s.retained[v])
			}
			return class.isContainer || isChain
		}, func(node) {})
	})
	weight := func(class *class) int64 {
		switch bytes := amounts[class.number].Bytes; {
		case class.isContainer:
			return bytes
		case class.isOwner:
			return 32 * bytes
		default:
			return 8 * bytes
		}
	}
	best := slices.MaxFunc(s.all, func(a, b *class) int { return cmp.Compare(weight(a), weight(b)) })
	if amounts[best.number].Bytes < c.bytes/20 {
		return profile.Contents{}
	}
	contents := profile.Contents{Class: best.name, Objects: amounts[best.number].Objects}
	if best.number == s.classOf(c.example).family && best.isOwner {
		s.eachMember(c, func(node) { contents.Objects++ }) // the first links of chains
	}
	return contents
}

func (s *suspectSearch) word(c candidate) Suspect {
	suspect := Suspect{
		Class: s.classOf(c.example).name, Retained: c.bytes, Holder: c.holder.String(), Contents: s.contents(c),
		Path: s.Path(c.example), Object: c.example,
	}
	s.eachMember(c, func(node) { suspect.Objects++ })
	suspect.Title = s.title(c, suspect)
	return suspect
}

func (s *suspectSearch) title(c candidate, suspect Suspect) string {
	holder, size, count, class := c.holder.Short(), text.Bytes(c.bytes), text.Thousands(suspect.Objects), known.SimpleName(suspect.Class)
	contents := ""
	if suspect.Class != "java.lang.String" {
		contents = text.Contents(suspect.Contents)
	}
	if suspect.Class == "java.lang.ThreadLocal$ThreadLocalMap" {
		// The map's table leads to its largest entry, which refers weakly to the variable.
		if variable := s.referentOf(s.heaviestChild(s.heaviestChild(c.example))); s.nodes[variable] > rootNode {
			holder = "the ThreadLocal " + s.holderOf(variable).Short()
		}
		class = "threads"
	}
	if value := s.classValueOf(c.example); value != Root {
		return fmt.Sprintf("the ClassValue %s holds %s%s", s.holderOf(value).Short(), size, contents)
	}
	if s.isFinalizable(c.example) {
		return fmt.Sprintf("objects that wait for the finalizer hold %s%s", size, cmp.Or(contents, " in "+count+" "+class))
	}
	switch {
	case s.mirrored(c.example) != nil && suspect.Objects == 1:
		return fmt.Sprintf("the static fields of %s hold %s%s", known.SimpleName(s.mirrored(c.example).name), size, contents)
	case s.mirrored(c.example) != nil:
		return fmt.Sprintf("%s classes hold %s in their static fields", count, size)
	case suspect.Objects == 1:
		return fmt.Sprintf("%s holds %s%s", holder, size, cmp.Or(contents, " in one "+known.SimpleName(suspect.Class)))
	case s.from(s.held[c.example]) == Root:
		return fmt.Sprintf("%s %s hold %s%s", count, class, size, contents)
	case slices.ContainsFunc(c.parts, func(p part) bool { return p.siblings != nil && p.within == nil }):
		return fmt.Sprintf("%s and others hold %s in %s %s", holder, size, count, class)
	case s.classOf(c.example).isContainer && contents != "":
		return fmt.Sprintf("%s holds %s%s, across %s %s", holder, size, contents, count, class)
	}
	return fmt.Sprintf("%s holds %s in %s %s", holder, size, count, class)
}

// classValueOf returns the ClassValue whose entry is most of a class's map, or Root. An entry refers weakly to a
// version, and that to the ClassValue.
func (d *Dump) classValueOf(o Object) Object {
	if d.classOf(o).name != classValueMap {
		return Root
	}
	for range 4 {
		o = d.heaviestChild(o)
		if d.classOf(o).name != "java.lang.ClassValue$Entry" {
			continue
		}
		// The entry is that reference itself or, from JDK 25, has it in a field.
		for _, reference := range append([]Object{o}, d.edgesOf(o)...) {
			if owner := d.ownerOfVersion(d.referentOf(reference)); owner != Root {
				return owner
			}
		}
	}
	return Root
}

func (d *Dump) ownerOfVersion(version Object) Object {
	if version == Root {
		return Root
	}
	for _, owner := range d.edgesOf(version) {
		if d.classOf(owner).extends("java.lang.ClassValue") && d.nodes[owner] != 0 {
			return owner
		}
	}
	return Root
}

// isFinalizable reports whether an object is one of the JDK's Finalizers, or waits for one.
func (d *Dump) isFinalizable(o Object) bool {
	return d.classOf(o).isFinalizer || d.from(o) != Root && d.classOf(d.from(o)).isFinalizer && d.referentOf(d.from(o)) == o
}

// noteFinalizer says where the finalizer is, if a suspect waits for it.
func (d *Dump) noteFinalizer() {
	if !slices.ContainsFunc(d.Suspects, func(s Suspect) bool { return d.isFinalizable(s.Object) }) {
		return
	}
	for _, locals := range d.locals {
		if i := slices.IndexFunc(locals, func(l local) bool { return strings.Contains(l.frame, ".finalize(") }); i >= 0 {
			d.Notes = append(d.Notes, "The finalizer is in "+locals[i].frame+". No collection frees what waits for it.")
			return
		}
	}
}
