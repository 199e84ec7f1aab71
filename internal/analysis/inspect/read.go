package inspect

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"jtop/internal/secret"
)

// Limits bound what is read.
type Limits struct {
	Depth int // levels below the object
	Width int // elements of each array or collection
}

// The largest limits, and the most that one read gives.
const (
	MaxDepth      = 16
	MaxWidth      = 10_000
	maxNodes      = 50_000
	maxShownChars = 1024
)

// Source reads what some steps lead to from one object. A running JVM moves its objects, so that is the only way
// to name one.
type Source func(steps []string, limits Limits) (*Node, error)

// place is a value that is still to be read.
type place struct {
	Value
	step   string
	key    *place // in a map
	masked bool
	isTop  bool
}

// Read follows steps from an object, and reads what it finds there.
func Read(heap Heap, start uint64, steps []string, limits Limits) (*Node, error) {
	r, at := &reader{heap: heap, left: maxReads}, place{Value: reference(start)}
	for i, step := range steps {
		var err error
		at, err = r.follow(at, step)
		if err != nil && i > 0 {
			return nil, fmt.Errorf("%s: %w", JoinSteps(steps[:i]), err)
		} else if err != nil {
			return nil, err
		}
	}
	at.isTop = true
	top := r.tree(at, limits)
	if top.Kind == Unreadable {
		return nil, fmt.Errorf("cannot read the object: %v", top.Value)
	}
	return top, nil
}

// tree reads level by level, so that an object that occurs twice is shown where it is nearest.
func (r *reader) tree(at place, limits Limits) *Node {
	type pending struct {
		*Node
		object *Object
		depth  int
	}
	top, object := r.node(at)
	queue, opened, count := []pending{{top, object, 0}}, map[uint64]bool{}, 0
	for ; len(queue) > 0; queue = queue[1:] {
		p := queue[0]
		p.Repeated = p.More && opened[p.Address]
		if !p.More || p.Repeated || !p.isWorthOpening(p.object, p.depth, limits) || count > maxNodes {
			continue
		}
		opened[p.Address] = true
		places, more := r.inside(place{Value: reference(p.Address), masked: p.masked}, p.object, limits.Width)
		p.More, r.err = more || r.err != nil, nil
		for _, child := range places {
			n, object := r.node(child)
			p.Children, queue = append(p.Children, n), append(queue, pending{n, object, p.depth + 1})
			if n.Key != nil && n.Key.More {
				queue = append(queue, pending{n.Key, r.object(child.key.Value), p.depth + 1})
			}
			count++
		}
		if p.Size < 0 && !p.More {
			p.Size = len(p.Children)
		}
	}
	return top
}

// isWorthOpening stops at the objects that lead to all of the JVM. Numbers take one line, so they need no level.
func (n *Node) isWorthOpening(o *Object, depth int, limits Limits) bool {
	isHub := o.Mirrors != "" || o.is("java.lang.Thread") || o.is("java.lang.ThreadGroup") || o.is("java.lang.ClassLoader")
	return depth == 0 || depth < limits.Depth && !isHub || o.Element != 0 && o.Element != 'L'
}

// inside lists an object's fields, or at most width of its entries.
func (r *reader) inside(at place, o *Object, width int) (places []place, more bool) {
	c, isCollection := r.collection(at.Value, o)
	if !isCollection {
		return r.fields(at, o), false
	}
	for p := range r.entries(at, c) {
		if len(places) == width {
			return places, true
		}
		places = append(places, p)
	}
	return places, false
}

func (r *reader) fields(at place, o *Object) (places []place) {
	// An object that pairs a name with a value is like a property: a map's entry, a header, a setting.
	isPair := o.get("value", "val", "v0", "v").Type != 0
	isCookie := slices.ContainsFunc(o.Classes, func(class string) bool { return strings.Contains(class, "Cookie") })
	hasSecretName := isPair && (isCookie || secret.IsName(r.string(o.get("key", "name", "k0", "k"))))
	secretFields := r.secretFields(o)
	_, class, isJDKs := strings.Cut(o.class(), "sun.security.")
	holdsKey := isJDKs && (strings.Contains(class, "Private") || strings.Contains(class, "Secret"))
	times := map[string]int{}
	for _, f := range o.Fields {
		p := place{Value: f.Value, step: f.Name, masked: at.masked || holdsKey}
		switch {
		case slices.Contains(secretFields, f.Name):
			p.masked = true
		case slices.Contains([]string{"value", "val", "v0", "v"}, f.Name):
			p.masked = p.masked || hasSecretName
		case f.Name != "key" || !isPair || !strings.HasPrefix(o.class(), "java.util."):
			p.masked = p.masked || secret.IsName(f.Name)
		}
		times[f.Name]++
		if times[f.Name] > 1 { // a superclass's field that a subclass hides
			p.step += "#" + strconv.Itoa(times[f.Name])
		}
		places = append(places, p)
	}
	return places
}

// secretFields names the fields of the JDK's classes that hold a secret without the text that gives it away.
func (r *reader) secretFields(o *Object) (fields []string) {
	if o.is("java.lang.Thread") {
		if name := r.string(o.get("name")); secret.Name(name) != name {
			return []string{"name"}
		}
	}
	if !o.is("java.net.URI") && !o.is("java.net.URL") {
		return nil
	}
	if o.get("userInfo").isObject() || strings.Contains(r.string(o.get("authority")), "@") {
		fields = []string{"userInfo", "decodedUserInfo", "authority", "decodedAuthority", "schemeSpecificPart", "decodedSchemeSpecificPart"}
	}
	if url := "://" + r.string(o.get("host")) + r.string(o.get("path")); secret.Text(url) != url {
		fields = append(fields, "path", "decodedPath", "file", "schemeSpecificPart", "decodedSchemeSpecificPart")
	}
	return fields
}

func (r *reader) entries(at place, c collection) func(yield func(place) bool) {
	return func(yield func(place) bool) {
		i, before := 0, ""
		for e := range c.entries {
			p := place{Value: e.value, step: "[" + strconv.Itoa(i) + "]", masked: at.masked}
			if c.isMap {
				p.step, p.key = "[#"+strconv.Itoa(i)+"]", &place{Value: e.key, masked: at.masked}
				if key, _ := r.node(place{Value: e.key}); key.Kind == Plain {
					p.masked = p.masked || secret.IsName(fmt.Sprint(key.Value))
				}
			} else {
				p.masked = p.masked || announcesSecret(before)
				before = r.string(e.value)
				r.err = keepIfFinal(r.err)
			}
			i++
			if !yield(p) {
				return
			}
		}
	}
}

// announcesSecret recognises an option or a name whose value is the next element, as in a command line or in a
// table of headers.
func announcesSecret(element string) bool {
	isWord := !strings.ContainsFunc(element, func(r rune) bool { return !unicode.IsLetter(r) && !strings.ContainsRune("-_.", r) })
	return isWord && secret.IsName(element)
}

// keepIfFinal forgets the failure to read one object, since the next may well be readable.
func keepIfFinal(err error) error {
	if errors.Is(err, errTooMuch) {
		return err
	}
	return nil
}
