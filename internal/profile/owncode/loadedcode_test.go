package owncode

import (
	"strings"
	"testing"

	"jtop/internal/profile"
)

func TestSourcesTellTheApplication(t *testing.T) {
	// Each line is a package, with + if it is the application's, and its source.
	for name, test := range map[string]struct{ main, packages string }{
		"Spring Boot": {"org.springframework.boot.loader.launch.JarLauncher", `
			-org.springframework.boot.loader.launch file:/app.jar
			+org.springframework.demo.web jar:nested:/app.jar/!BOOT-INF/classes/!/
			+com.acme.web jar:file:/app.jar!/BOOT-INF/classes!/
			+com.acme.core jar:nested:/app.jar/!BOOT-INF/lib/core.jar!/
			-org.springframework.web jar:nested:/app.jar/!BOOT-INF/lib/spring-web.jar!/
			-net.obscure jar:nested:/app.jar/!BOOT-INF/lib/obscure.jar!/`},
		"shaded jar": {"com.acme.shop.Main", `
			+com.acme.shop file:/all.jar
			+com.acme.util file:/all.jar
			+billing file:/all.jar
			-com.acme.shaded.guava file:/all.jar
			-net.obscure file:/all.jar
			-kotlin.collections file:/all.jar`},
		"war in Tomcat": {"org.apache.catalina.startup.Bootstrap", `
			-org.apache.catalina.startup file:/tomcat/bin/bootstrap.jar
			+shop.web file:/tomcat/webapps/shop/WEB-INF/classes/
			+shop.model file:/tomcat/webapps/shop/WEB-INF/lib/model.jar
			+org.apache.jsp file:/tomcat/work/Catalina/localhost/shop/
			-obscure file:/tomcat/webapps/shop/WEB-INF/lib/obscure.jar`},
		"war with only jars": {"org.apache.catalina.startup.Bootstrap", `
			-org.apache.catalina.startup file:/tomcat/bin/bootstrap.jar
			+com.acme file:/tomcat/webapps/shop/WEB-INF/lib/shop.jar`},
		"default package": {"Main", `
			+ file:/home/ann/
			+tools file:/home/ann/
			-scala.collection file:/home/ann/
			-net.obscure file:/home/ann/lib/obscure.jar
			-agent boot:`},
		"default package in a jar": {"Main", `
			+ file:/app.jar
			+com.acme file:/app.jar
			-net.obscure file:/obscure.jar`},
		"a product under a shared name": {"org.apache.cassandra.service.Daemon", `
			+org.apache.cassandra.service file:/lib/cassandra.jar
			+org.apache.cassandra.db file:/lib/cassandra.jar
			-org.apache.commons.lang3 file:/lib/lang3.jar`},
		"linked modules": {"io.github.ann.app.Main", `
			+io.github.ann.app jrt:/app
			+io.github.ann.core jrt:/core
			-io.github.bob jrt:/bob
			-netscape.javascript jrt:/jdk.jsobject`},
	} {
		code, want := LoadedCode{MainClass: test.main, Sources: map[string]string{}}, map[string]bool{}
		for line := range strings.Lines(strings.TrimSpace(test.packages)) {
			words := strings.Fields(line)
			code.Sources[words[0][1:]], want[words[0][1:]] = words[1], words[0][0] == '+'
		}
		for pkg, own := range want {
			if got := code.Application().Owns(profile.Method{Name: strings.TrimPrefix(pkg+".A.run", ".")}); got != own {
				t.Errorf("%s: package %q is the application's: %v, want %v", name, pkg, got, own)
			}
		}
	}
}
