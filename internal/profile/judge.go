package profile

import (
	"path"
	"slices"
	"strings"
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

// launchers have main classes that start somebody else's code.
var launchers = setOf(`
	java jdk sun com.sun org.springframework.boot org.apache.catalina org.apache.commons.daemon org.eclipse.jetty
	org.eclipse.equinox org.apache.felix org.apache.karaf org.jboss org.wildfly org.glassfish com.ibm.ws weblogic io.quarkus
	io.vertx io.ktor io.helidon play org.apache.spark org.apache.flink org.apache.hadoop org.apache.storm org.apache.maven
	org.codehaus org.gradle worker.org.gradle sbt com.intellij org.junit junit org.testng org.openjdk.jmh groovy clojure
	scala dotty org.jetbrains org.jruby org.python com.amazonaws.services.lambda
`)

// Words in a package's name that many owners share: the next part says whose it is.
var (
	topDomains  = setOf("com org net edu gov mil int biz info dev app xyz tech cloud")
	sharedHosts = setOf("github gitlab bitbucket sf sourceforge googlecode apache eclipse google co com org net ac edu gov")
)

// Application works out which packages are the application's. Those in a folder of classes are, and those that
// share their owner's name, such as com.acme, with one of them or with the main class. The other jars are libraries.
func (c *LoadedCode) Application() *Application {
	j := judge{roots: map[string]bool{}}
	if main := PackageOf(c.MainClass); c.MainClass != "" && enclosing(main, launchers) == "" {
		j.mainSource, j.mainHasDomain = c.Sources[main], hasDomain(main)
		j.roots[ownerOf(main)] = true
	}
	for pkg, source := range c.Sources {
		if inOwnFolder(pkg, source) && !within(pkg, compiledPages) {
			j.roots[ownerOf(pkg)] = true
		}
	}
	app := &Application{Packages: make(map[string]bool, len(c.Sources))}
	for pkg, source := range c.Sources {
		app.Packages[pkg] = j.owns(pkg, source)
	}
	return app
}

type judge struct {
	roots         map[string]bool // packages that are the application's with all inside them; "" is the default package alone
	mainSource    string
	mainHasDomain bool
}

func (j *judge) owns(pkg, source string) bool {
	switch {
	case source == BootSource || hasAnyPrefix(source, []string{"jrt:/java.", "jrt:/jdk."}) || isRelocated(pkg):
		return false
	case inOwnFolder(pkg, source) || j.roots[pkg] || enclosing(pkg, j.roots) != "":
		return true
	case knownAsForeign(pkg):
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
	return !knownAsForeign(pkg)
}

func hasDomain(pkg string) bool {
	first, _, dotted := strings.Cut(pkg, ".")
	return dotted && (len(first) == 2 || topDomains[first])
}

// ownerOf returns the start of a package's name that says whose it is: com.acme, io.github.ann, or shop.
func ownerOf(pkg string) string {
	parts, length := strings.Split(pkg, "."), 1
	if hasDomain(pkg) {
		if length = 2; sharedHosts[parts[1]] {
			length = 3
		}
	}
	owner := strings.Join(parts[:min(length, len(parts))], ".")
	// Code under a library's own name, such as its samples, does not make the whole library the application.
	if library := enclosing(pkg, foreignPackages); library != "" && len(owner) <= len(library) {
		return pkg
	}
	return owner
}
