package inspect

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var stepPattern = regexp.MustCompile(`^(?:\.([^.\[\]\s]+)|(\["(?:[^"\\]|\\.)*"\]|\[[^\]]*\]))`)

// SplitSteps splits a path such as com.acme.Shop.orders[3].id into its names and its brackets.
func SplitSteps(path string) (steps []string, err error) {
	for rest := "." + strings.TrimSpace(path); rest != ""; {
		match := stepPattern.FindStringSubmatch(rest)
		if match == nil {
			return nil, fmt.Errorf("%q is not a path: write CLASS.FIELD, and then .FIELD, [INDEX] or [KEY] as often as needed", path)
		}
		steps, rest = append(steps, match[1]+match[2]), rest[len(match[0]):]
	}
	return steps, nil
}

// JoinSteps is the reverse of SplitSteps.
func JoinSteps(steps []string) string {
	var path strings.Builder
	for i, step := range steps {
		if i > 0 && !strings.HasPrefix(step, "[") {
			path.WriteByte('.')
		}
		path.WriteString(step)
	}
	return path.String()
}

func (r *reader) follow(at place, step string) (place, error) {
	o := r.object(at.Value)
	switch {
	case r.err != nil:
		return at, r.err
	case at.Type != 'L':
		_, name := at.primitive()
		return at, fmt.Errorf("it is of type %s, so it has no %s", name, step)
	case !at.isObject():
		return at, fmt.Errorf("it is null, so it has no %s", step)
	case strings.HasPrefix(step, "["):
		return r.followBrackets(at, o, strings.TrimSuffix(step[1:], "]"))
	}
	const maxSuperclasses = 64
	var names []string
	for holder, depth := o, 0; depth < maxSuperclasses; holder, depth = r.object(reference(holder.Super)), depth+1 {
		for _, p := range r.fields(at, holder) {
			names = append(names, p.step)
			if p.step == step {
				return p, nil
			}
		}
	}
	what := o.class() + " has no field"
	if o.Mirrors != "" {
		what = o.Mirrors + " has no static field"
	}
	const mostNames = 40
	if len(names) > mostNames {
		names = append(names[:mostNames], "…")
	}
	return at, cmp.Or(r.err, fmt.Errorf("%s %q: it has %s", what, step, cmp.Or(strings.Join(names, ", "), "none")))
}

func (r *reader) followBrackets(at place, o *Object, inside string) (place, error) {
	c, isCollection := r.collection(at.Value, o)
	if !isCollection {
		return at, cmp.Or(r.err, fmt.Errorf("%s is not an array or a collection that jtop knows: name one of its fields", o.class()))
	}
	index, err := strconv.Atoi(strings.TrimPrefix(inside, "#"))
	if c.isMap && !strings.HasPrefix(inside, "#") {
		if unquoted, err := strconv.Unquote(inside); err == nil {
			inside = unquoted
		}
		return r.findKey(at, c, inside)
	}
	if err != nil || index < 0 {
		return at, fmt.Errorf("[%s] is not an index: write a number from 0", inside)
	}
	// The element before is read too, since it can announce a secret.
	skipped := max(0, index-1)
	if all := c.entries; o.Element != 0 && index < o.Length {
		c.entries = r.slots(at.Value, skipped, 2)
	} else {
		c.entries = func(yield func(entry) bool) {
			i := 0
			all(func(e entry) bool { i++; return i <= skipped || yield(e) })
		}
	}
	var found []place
	for p := range r.entries(at, c) {
		found = append(found, p)
		if skipped+len(found) > index {
			p.step = "[" + inside + "]"
			return p, nil
		}
	}
	if r.err == nil && c.size >= 0 {
		return at, fmt.Errorf("it has %d elements, so there is no [%s]", c.size, inside)
	}
	return at, cmp.Or(r.err, fmt.Errorf("it has no [%s]", inside))
}

func (r *reader) findKey(at place, c collection, wanted string) (place, error) {
	for e := range c.entries {
		if key, _ := r.node(place{Value: e.key}); key.Kind == Plain && plainText(key.Value) == wanted {
			p := slices.Collect(r.entries(at, collection{isMap: true, entries: few(e).entries}))[0]
			p.step = "[" + wanted + "]"
			return p, nil
		}
	}
	if errors.Is(r.err, errTooMuch) {
		return at, fmt.Errorf("the map is too large to search for %q: look at it in a heap dump", wanted)
	}
	return at, cmp.Or(r.err, fmt.Errorf("the map has no key %q", wanted))
}
