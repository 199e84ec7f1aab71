package profile

import (
	"slices"
	"strings"

	"jtop/internal/known"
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
	if method.Origin != Java || known.IsGenerated(method.Name) {
		return false
	}
	if a != nil && len(a.Chosen) > 0 {
		return slices.ContainsFunc(a.Chosen, func(name string) bool { return known.Within(method.Name, name) })
	}
	pkg := method.Package()
	if a != nil {
		if own, loaded := a.Packages[pkg]; loaded {
			return own
		}
	}
	return !known.IsForeign(pkg)
}

// Mismatch says which chosen names match neither a loaded package nor one of some methods, or is "".
func (a *Application) Mismatch(methods []Method) string {
	unmatched := slices.DeleteFunc(slices.Clone(a.Chosen), func(name string) bool {
		_, inLoadedPackage := a.Packages[known.PackageOf(name)]
		mayBeClass := strings.ToLower(name[len(known.PackageOf(name)):]) != name[len(known.PackageOf(name)):]
		for pkg := range a.Packages {
			if known.Within(pkg, name) {
				return true
			}
		}
		return inLoadedPackage && mayBeClass || known.InJDK(name+".") ||
			slices.ContainsFunc(methods, func(m Method) bool { return known.Within(m.Name, name) })
	})
	if len(unmatched) == 0 {
		return ""
	}
	return "--app " + strings.Join(unmatched, ",") + " matches no code that the JVM has loaded: check the package's name"
}

// Package returns the package of a Java method.
func (m Method) Package() string { return known.PackageOf(known.Qualifier(m.Name, "")) }

// InJDK reports whether the name of a Java method is one of the JDK's.
func (m Method) InJDK() bool { return known.InJDK(m.Name) }

// Site returns a stack's innermost application frame, or its innermost Java frame if it has none.
// The stack is given innermost first.
func (a *Application) Site(stack []Call) (site Call, found bool) { return a.firstCall(stack, IsJava) }

// Where is like Site, for a person to read. In a stack without application frames it passes over the JDK, or at
// least over the JDK's means of waiting, which are the same in every idle thread.
func (a *Application) Where(stack []Call) (site Call, found bool) {
	return a.firstCall(stack,
		func(m Method) bool { return IsJava(m) && !m.InJDK() },
		func(m Method) bool { return IsJava(m) && !known.IsWaitingCode(m.Name) },
		IsJava)
}

// FirstMethod names the outermost method of the application in a stack, and a lambda only if there is no other.
func (a *Application) FirstMethod(stack []Call) (name string) {
	for _, call := range slices.Backward(stack) {
		if a.Owns(call.Method) {
			name = call.Name
			if !strings.Contains(name, ".lambda$") {
				break
			}
		}
	}
	return name
}

// IsJava reports whether a method is of Java code that somebody wrote.
func IsJava(method Method) bool { return method.Origin == Java && !known.IsGenerated(method.Name) }

// Proxied returns the application's method that a method of a generated subclass stands in for. A proxy can wait
// before that has been called, as for the connection of a transaction.
func (a *Application) Proxied(proxy Method) (target Method, found bool) {
	target = Method{Name: known.ProxiedName(proxy.Name), Descriptor: proxy.Descriptor}
	return target, target.Name != "" && a.Owns(target)
}

// firstCall returns the application's innermost call, or else that of its innermost proxy, or else the innermost call
// that passes the first test that any call passes.
func (a *Application) firstCall(stack []Call, tests ...func(Method) bool) (Call, bool) {
	if i := slices.IndexFunc(stack, func(call Call) bool { return a.Owns(call.Method) }); i >= 0 {
		return stack[i], true
	}
	for _, call := range stack {
		if target, found := a.Proxied(call.Method); found {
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

// OwnsClass is Owns for a class.
func (a *Application) OwnsClass(class string) bool { return a.Owns(Method{Name: class + ".<init>"}) }
