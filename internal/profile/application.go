package profile

import (
	"slices"
	"strings"
)

// Application tells the application's code from that of the JDK, language runtimes and libraries. It never changes
// once it is published. A nil Application goes by names alone, as it must for an imported file.
type Application struct {
	// Chosen are the packages and classes that the user named. If there are any, they alone are the application.
	Chosen []string `json:"chosen,omitempty"`
	// Packages says of each package that the JVM had loaded whether it is the application's. The default package is "".
	Packages map[string]bool `json:"packages,omitempty"`
}

// Choosing returns the application that consists of the named packages or classes. Without names it is unchanged.
func (a *Application) Choosing(names []string) *Application {
	if len(names) == 0 {
		return a
	}
	chosen := &Application{}
	if a != nil {
		chosen.Packages = a.Packages
	}
	for _, name := range names {
		chosen.Chosen = append(chosen.Chosen, strings.TrimRight(strings.ReplaceAll(strings.TrimSpace(name), "/", "."), ".*"))
	}
	return chosen
}

// WithApplication returns the recording with the named packages or classes as its application.
func (r *Recording) WithApplication(names []string) *Recording {
	if len(names) == 0 {
		return r
	}
	chosen := *r
	chosen.Application = r.Application.Choosing(names)
	return &chosen
}

// Owns reports whether a method is the application's. One of a generated class never is, for it has no source.
func (a *Application) Owns(method Method) bool {
	if method.Origin != Java || isGenerated(method.Name) {
		return false
	}
	if a != nil && len(a.Chosen) > 0 {
		return slices.ContainsFunc(a.Chosen, func(name string) bool { return within(method.Name, name) })
	}
	pkg := method.Package()
	if a != nil {
		if own, loaded := a.Packages[pkg]; loaded {
			return own
		}
	}
	return !knownAsForeign(pkg)
}

// Mismatch says which chosen names match neither a loaded package nor one of some methods, or is "".
func (a *Application) Mismatch(methods []Method) string {
	unmatched := slices.DeleteFunc(slices.Clone(a.Chosen), func(name string) bool {
		_, inLoadedPackage := a.Packages[PackageOf(name)]
		mayBeClass := strings.ToLower(name[len(PackageOf(name)):]) != name[len(PackageOf(name)):]
		for pkg := range a.Packages {
			if within(pkg, name) {
				return true
			}
		}
		return inLoadedPackage && mayBeClass || hasAnyPrefix(name+".", jdkPackages) ||
			slices.ContainsFunc(methods, func(m Method) bool { return within(m.Name, name) })
	})
	if len(unmatched) == 0 {
		return ""
	}
	return "--app " + strings.Join(unmatched, ",") + " matches no code that the JVM has loaded: check the package's name"
}

// Package returns the package of a Java method.
func (m Method) Package() string { return PackageOf(qualifier(m.Name, "")) }

// InJDK reports whether the name of a Java method is one of the JDK's.
func (m Method) InJDK() bool { return hasAnyPrefix(m.Name, jdkPackages) }

// PackageOf returns the package of a class that is spelled with dots.
func PackageOf(class string) string { return qualifier(class, "") }

// within reports whether a name is that of a package or class, or lies inside it.
func within(name, outer string) bool {
	rest, inside := strings.CutPrefix(name, outer)
	return inside && (rest == "" || rest[0] == '.' || rest[0] == '$')
}

// Site returns a stack's innermost application frame, or its innermost Java frame if it has none.
// The stack is given innermost first.
func (a *Application) Site(stack []Call) (site Call, found bool) { return a.firstCall(stack, isJava) }

// Where is like Site, for a person to read. In a stack without application frames it passes over the JDK, or at
// least over the JDK's means of waiting, which are the same in every idle thread.
func (a *Application) Where(stack []Call) (site Call, found bool) {
	return a.firstCall(stack,
		func(m Method) bool { return isJava(m) && !m.InJDK() },
		func(m Method) bool { return isJava(m) && !hasAnyPrefix(m.Name, waitingCode) },
		isJava)
}

func isJava(method Method) bool { return method.Origin == Java && !isGenerated(method.Name) }

// proxied returns the application's method that a method of a generated subclass stands in for. A proxy can wait
// before that has been called, as for the connection of a transaction.
func (a *Application) proxied(proxy Method) (target Method, found bool) {
	for _, mark := range []string{"$$SpringCGLIB.", "$$EnhancerBySpringCGLIB.", "_Subclass.", "_ClientProxy."} {
		if class, name, marked := strings.Cut(proxy.Name, mark); marked && !strings.Contains(name, "$") {
			target = Method{Name: class + "." + name, Descriptor: proxy.Descriptor}
			return target, a.Owns(target)
		}
	}
	return Method{}, false
}

// firstCall returns the application's innermost call, or else that of its innermost proxy, or else the innermost call
// that passes the first test that any call passes.
func (a *Application) firstCall(stack []Call, tests ...func(Method) bool) (Call, bool) {
	if i := slices.IndexFunc(stack, func(call Call) bool { return a.Owns(call.Method) }); i >= 0 {
		return stack[i], true
	}
	for _, call := range stack {
		if target, found := a.proxied(call.Method); found {
			return Call{Method: target}, true
		}
	}
	for _, passes := range tests {
		for _, call := range stack {
			if passes(call.Method) {
				return call, true
			}
		}
	}
	return Call{}, false
}

// Spelled returns the call as a stack trace has it: com.acme.Cart.total(Cart.java:41). The zero Call gives "".
func (c Call) Spelled() string {
	if c.Origin != Java || c.Name == "" {
		return c.Name
	}
	return c.Name + "(" + c.Place() + ")"
}

// Sites finds the sites of a recording's stacks, and judges each method once. It is not safe for concurrent use.
type Sites struct {
	recording *Recording
	ranks     []siteRank // by MethodID
}

// siteRank says how good a site a method makes.
type siteRank uint8

const (
	unranked siteRank = iota
	noSite
	foreignSite
	proxySite
	ownSite
)

// Sites returns a new finder of sites.
func (r *Recording) Sites() *Sites {
	return &Sites{recording: r, ranks: make([]siteRank, len(r.Methods))}
}

func (s *Sites) rank(id MethodID) siteRank {
	if s.ranks[id] == unranked {
		method := s.recording.Methods[id]
		switch _, isProxy := s.recording.Application.proxied(method); {
		case s.recording.Application.Owns(method):
			s.ranks[id] = ownSite
		case isProxy:
			s.ranks[id] = proxySite
		case isJava(method):
			s.ranks[id] = foreignSite
		default:
			s.ranks[id] = noSite
		}
	}
	return s.ranks[id]
}

// Owns reports whether one of the recording's methods is the application's.
func (s *Sites) Owns(id MethodID) bool { return s.rank(id) == ownSite }

// Of returns the site of a stack, as Application.Site does. It has no tier unless it is a native method, so that
// equal lines give equal calls.
func (s *Sites) Of(stack StackID) (site Call, found bool) {
	r, best, bestRank := s.recording, Frame{}, noSite
	for ; stack != EmptyStack && bestRank != ownSite; stack = r.Nodes[stack].Parent {
		if frame := r.Leaf(stack); s.rank(frame.Method) > bestRank {
			best, bestRank = frame, s.rank(frame.Method)
		}
	}
	switch bestRank {
	case noSite:
		return Call{}, false
	case proxySite:
		target, _ := r.Application.proxied(r.Methods[best.Method])
		return Call{Method: target}, true
	}
	return r.lineOf(best), true
}

func (t *Tables) lineOf(frame Frame) Call {
	call := Call{Method: t.Methods[frame.Method], Line: frame.Line}
	if frame.Tier == JNI {
		call.Tier = JNI
	}
	return call
}
