package hotspot

import (
	"fmt"
	"strings"

	"jtop/internal/known"
	"jtop/internal/profile/owncode"
)

const maxPackages = 1 << 15

// ReadLoadedCode adds to code the main class, and the source of each loaded package that it lacks. It reads the name
// of every class. A package whose objects a collection was moving is left for the next call.
func (vm *VM) ReadLoadedCode(code *owncode.LoadedCode) error {
	o, err := vm.newObjects()
	if err != nil {
		return err
	}
	if code.Sources == nil {
		code.Sources = map[string]string{}
	}
	r := vm.reader()
	o.eachClass(r, func(address uint64, name string) {
		if name == "sun/launcher/LauncherHelper" && code.MainClass == "" {
			code.MainClass = o.mainClass(address)
		}
		if strings.HasPrefix(name, "[") || strings.HasPrefix(name, "java/") {
			return
		}
		pkg := known.PackageOf(known.JavaClassName(name))
		if code.Sources[pkg] == "" && len(code.Sources) < maxPackages {
			if source, read := o.sourceOf(address); read {
				code.Sources[pkg] = source
			}
		}
	})
	if r.err != nil {
		return fmt.Errorf("list the loaded classes: %w", r.err)
	}
	return nil
}

// mainClass asks the launcher, which knows it for -jar and --module too.
func (o *objects) mainClass(launcher uint64) string {
	r := o.vm.reader()
	mirror := o.staticReference(r, o.classAt(r, launcher), "appClass")
	offset := r.static(o.vm.structs.field("java_lang_Class::_klass_offset"))
	return o.classAt(r, r.u64(mirror+offset)).shownName()
}

// sourceOf returns the location in a class's protection domain, as in profile.LoadedCode.
func (o *objects) sourceOf(address uint64) (source string, read bool) {
	r := o.vm.reader()
	mirror := o.mirror(r, &class{address: address})
	if o.member(r, mirror, "classLoader") == 0 {
		return owncode.BootSource, r.err == nil
	}
	// The JVM injected this field until JDK 25 declared it in Java.
	domain := o.fieldOf(r, o.classOf(r, mirror), "protectionDomain")
	if !domain.found {
		domain = o.fieldOf(r, o.classOf(r, mirror), "protection_domain")
	}
	object := o.reference(r, mirror, domain)
	for _, name := range []string{"codesource", "location"} {
		if object != 0 {
			object = o.member(r, object, name)
		}
	}
	if object != 0 {
		source = o.string(r, o.member(r, object, "protocol")) + ":" + o.string(r, o.member(r, object, "file"))
	}
	return source, r.err == nil
}
