package owncode

import (
	"path"
	"slices"
	"strings"

	"jtop/internal/known"
	"jtop/internal/profile"
)

// LoadedCode says where a JVM's classes have come from.
type LoadedCode struct {
	MainClass string // "" if the launcher did not say
	// Sources has the URL of each package's folder, jar or module, or BootSource. It is "" for a package whose classes
	// were all made at run time.
	Sources map[string]string
}

// BootSource is the source of the classes that the JVM's own loader has defined.
const BootSource = "boot:"

// Words in a package's name that many owners share: the next part says whose it is.
var (
	topDomains  = strings.Fields("com org net edu gov mil int biz info dev app xyz tech cloud")
	sharedHosts = strings.Fields("github gitlab bitbucket sf sourceforge googlecode apache eclipse google co com org net ac edu gov")
)

// Application works out which packages are the application's. Those in a folder of classes are, and those that
// share their owner's name, such as com.acme, with one of them or with the main class. The other jars are libraries.
func (c *LoadedCode) Application() *profile.Application {
	j := ownership{roots: map[string]bool{}}
	if main := known.PackageOf(c.MainClass); c.MainClass != "" && !known.IsLauncher(main) {
		j.mainSource, j.mainHasDomain = c.Sources[main], hasDomain(main)
		j.roots[ownerOf(main)] = true
	}
	for pkg, source := range c.Sources {
		if inOwnFolder(pkg, source) && !known.IsCompiledPage(pkg) {
			j.roots[ownerOf(pkg)] = true
		}
	}
	app := &profile.Application{Packages: make(map[string]bool, len(c.Sources))}
	for pkg, source := range c.Sources {
		app.Packages[pkg] = j.owns(pkg, source)
	}
	return app
}

type ownership struct {
	roots         map[string]bool // packages that are the application's with all inside them; "" is the default package alone
	mainSource    string
	mainHasDomain bool
}

func (j *ownership) owns(pkg, source string) bool {
	switch {
	case source == BootSource || strings.HasPrefix(source, "jrt:/") && known.InJDK(source[len("jrt:/"):]) || known.IsRelocated(pkg):
		return false
	case inOwnFolder(pkg, source) || j.roots[pkg] || known.Enclosing(pkg, j.roots) != "":
		return true
	case known.IsForeign(pkg):
		return false
	case source == "" || len(j.roots) == 0: // the JVM gives no hint, so the name decides
		return true
	default:
		// In the main class's jar, what lies under another owner's domain was bundled by the build.
		return source == j.mainSource && (!j.mainHasDomain || !hasDomain(pkg))
	}
}

// inOwnFolder reports whether a package came from the place where a build or a server keeps an application's classes,
// or else from loose files under a name that no known library has.
func inOwnFolder(pkg, source string) bool {
	source = strings.TrimRight(source, "!/")
	switch {
	case source == "" || source == BootSource || strings.HasPrefix(source, "jrt:"):
		return false
	case path.Base(source) == "classes" || strings.Contains(source, "/build/classes/") || strings.Contains(source, "/quarkus-app/app/"):
		return true
	case path.Ext(source) == ".war": // Tomcat's name for the classes of a war that it has not unpacked
		return true
	case slices.Contains([]string{".jar", ".zip"}, strings.ToLower(path.Ext(source))):
		return false
	}
	return !known.IsForeign(pkg)
}

func hasDomain(pkg string) bool {
	first, _, dotted := strings.Cut(pkg, ".")
	return dotted && (len(first) == 2 || slices.Contains(topDomains, first))
}

// ownerOf returns the start of a package's name that says whose it is: com.acme, io.github.ann, or shop.
func ownerOf(pkg string) string {
	parts, length := strings.Split(pkg, "."), 1
	if hasDomain(pkg) {
		length = 2
		if slices.Contains(sharedHosts, parts[1]) {
			length = 3
		}
	}
	owner := strings.Join(parts[:min(length, len(parts))], ".")
	// Code under a library's own name, such as its samples, does not make the whole library the application.
	if library := known.LibraryOf(pkg); library != "" && len(owner) <= len(library) {
		return pkg
	}
	return owner
}
