package hotspot

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"jtop/internal/profile/owncode"
	"jtop/internal/testing/testjvm"
)

// serverConfiguration has Tomcat deploy the war in its folder. It opens no port.
const serverConfiguration = `<Server port="-1"><Service name="shop"><Engine name="shop" defaultHost="localhost">
<Host name="localhost" appBase="webapps" unpackWARs="false"><Context path="" docBase="../shop.war"/></Host>
</Engine></Service></Server>`

func wantOwners(t *testing.T, vm *VM, want map[string]bool) {
	t.Helper()
	var code owncode.LoadedCode
	testjvm.Eventually(t, func() error {
		err := vm.ReadLoadedCode(&code)
		for pkg := range want {
			if _, loaded := code.Sources[pkg]; err == nil && !loaded {
				err = fmt.Errorf("package %q is not among %d", pkg, len(code.Sources))
			}
		}
		return err
	})
	for pkg, own := range want {
		if code.Application().Packages[pkg] != own || code.Sources[pkg] == "" {
			t.Errorf("package %q from %q under %q is the application's: want %v", pkg, code.Sources[pkg], code.MainClass, own)
		}
	}
}

func TestTellsTheApplicationHoweverItIsPackaged(t *testing.T) {
	tomcat := testjvm.Maven(t, "org.apache.tomcat.embed:tomcat-embed-core:9.0.111")
	annotations := testjvm.Maven(t, "org.apache.tomcat:tomcat-annotations-api:9.0.111")
	oldest, folder, loader := testjvm.JDKs(t)[0], t.TempDir(), "org.springframework.boot:spring-boot-loader:3.3.5"
	if oldest.Major < 17 {
		loader = "org.springframework.boot:spring-boot-loader:2.7.18"
	}
	testjvm.Start(t, oldest, testjvm.Program{Main: "Packaged", Args: []string{folder, testjvm.Maven(t, loader), tomcat}})
	if err := errors.Join(
		os.Mkdir(filepath.Join(folder, "conf"), 0o755), os.Mkdir(filepath.Join(folder, "webapps"), 0o755),
		os.WriteFile(filepath.Join(folder, "conf", "server.xml"), []byte(serverConfiguration), 0o644),
	); err != nil {
		t.Fatal(err)
	}
	testjvm.Each(t, 8, func(t *testing.T, jdk testjvm.JDK) {
		layouts := map[string][]string{"shaded": {"-jar", "shaded.jar"}}
		if jdk == oldest { // the other layouts differ in their URLs, which no JDK changes
			layouts["thin"], layouts["boot"] = []string{"-jar", "thin.jar"}, []string{"-jar", "boot.jar"}
			layouts["war"] = []string{"-cp", tomcat + ":" + annotations, "-Dcatalina.home=" + folder, "org.apache.catalina.startup.Bootstrap"}
		}
		for name, args := range layouts {
			t.Run(name, func(t *testing.T) {
				vm, _ := startVM(t, jdk, testjvm.Program{Main: "Split", Prepare: func(java *exec.Cmd) {
					java.Dir, java.Args = folder, append([]string{java.Args[0], "-XX:TieredStopAtLevel=1"}, args...)
				}})
				wantOwners(t, vm, map[string]bool{"com.acme.shop": true, "com.acme.core": true, "net.obscure": false, "sun.nio.cs": false})
			})
		}
	})
}

func TestTellsAProgramInTheDefaultPackageFromItsLanguage(t *testing.T) {
	groovy := testjvm.Maven(t, "org.apache.groovy:groovy:4.0.32")
	vm, _ := startVM(t, testjvm.JDKs(t)[0], testjvm.Program{Main: "Scripted", ClassPath: []string{groovy}})
	wantOwners(t, vm, map[string]bool{"": true, "groovy.lang": false})
}
