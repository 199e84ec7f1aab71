package work

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"jtop/internal/jvm/hotspot"
	"jtop/internal/known"
	"jtop/internal/profile"
	"jtop/internal/secret"
)

// Line is what a request asks for. Its path may hold secrets, so only Endpoints may turn it into something to keep.
type Line struct {
	method, path, route string
}

// Found is false for a request object that is between two requests.
func (l Line) Found() bool { return l.path != "" }

// Routed reports whether a framework has chosen its route.
func (l Line) Routed() bool { return l.route != "" }

var httpMethod = regexp.MustCompile(`^[A-Z-]{3,16}$`)

// LineOf reads any server's request.
func LineOf(request hotspot.Object) Line {
	line := Line{method: textAt(request, known.RequestLine.Method...), path: textAt(request, known.RequestLine.Path...)}
	if !httpMethod.MatchString(line.method) {
		return Line{}
	}
	line.route = request.Get(known.RequestLine.Attributes...).Lookup(known.RouteAttribute).Text()
	return line
}

// textAt returns the first text that is not empty.
func textAt(object hotspot.Object, paths ...string) string {
	for found := range object.All(paths...) {
		start, _ := found.Int(known.ByteChunk.Start)
		end, _ := found.Int(known.ByteChunk.End)
		if text := cmp.Or(found.Text(), string(found.Get(known.ByteChunk.Array).Bytes(int(start), int(end)))); text != "" {
			return text
		}
	}
	return ""
}

// Limits that keep a scanner or a path full of names from making endpoints without end.
const (
	maxEndpoints = 200
	maxSiblings  = 40
)

// Endpoints names requests. Its zero value is ready, and it is not safe for concurrent use.
type Endpoints struct {
	names    map[string]string
	routes   [][]string
	children map[string][]string // the words that have come after each beginning of a path
}

// Name returns the method with the framework's route, or else with the shape of the path.
func (e *Endpoints) Name(line Line) string {
	steps := strings.Split(secret.Path(line.path), "/")
	if line.Routed() {
		steps = strings.Split(line.route, "/")
		if !slices.ContainsFunc(e.routes, func(route []string) bool { return slices.Equal(route, steps) }) && len(e.routes) < maxEndpoints {
			e.routes = append(e.routes, steps)
		}
	} else if route := e.routeOf(steps); route != nil {
		steps = route
	} else {
		e.foldCrowded(steps)
	}
	return e.Bound(line.method + " " + strings.Join(steps, "/"))
}

// Bound returns the name, unless there are too many already.
func (e *Endpoints) Bound(name string) string {
	if e.names == nil {
		e.names = map[string]string{}
	}
	if e.names[name] == "" && len(e.names) < maxEndpoints {
		e.names[name] = name
	}
	return cmp.Or(e.names[name], profile.MoreEndpoints)
}

// routeOf serves a request that was seen before its route was chosen. As in a framework, the fewest variables win.
func (e *Endpoints) routeOf(steps []string) (best []string) {
	isVariable := func(step string) bool { return strings.HasPrefix(step, "{") }
	variables := func(route []string) int { return strings.Count(strings.Join(route, ""), "{") }
	for _, route := range e.routes {
		fits := slices.EqualFunc(route, steps, func(pattern, step string) bool { return pattern == step || isVariable(pattern) })
		if fits && (best == nil || variables(route) < variables(best)) {
			best = route
		}
	}
	return best
}

// foldCrowded takes a word for an id where many others have stood in its place.
func (e *Endpoints) foldCrowded(steps []string) {
	if e.children == nil {
		e.children = map[string][]string{}
	}
	for i := 1; i < len(steps); i++ {
		parent := strings.Join(steps[:i], "/")
		switch siblings := e.children[parent]; {
		case slices.Contains(siblings, steps[i]):
		case len(siblings) >= maxSiblings:
			steps[i] = secret.AnyID
		case len(e.children) < maxSiblings*maxEndpoints:
			e.children[parent] = append(siblings, steps[i])
		}
	}
}
