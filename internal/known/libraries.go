package known

import (
	"slices"
	"strings"
)

// foreignPackages are the runtimes of languages and widely used libraries, each with all that lies inside
// it. They decide where a JVM cannot be asked, and inside a jar that bundles the application with its libraries.
var foreignPackages = setOf(`
	jakarta com.oracle oracle org.w3c org.xml org.ietf org.omg org.jcp org.graalvm javafx
	org.openjdk com.ibm.jit com.azul

	kotlin kotlinx org.jetbrains scala dotty groovy groovyjarjarantlr4 groovyjarjarasm org.codehaus clojure org.jruby
	org.python org.mozilla akka zio cats fs2 play org.http4s io.ktor arrow grails org.grails

	org.apache org.eclipse org.springframework org.jboss org.wildfly org.glassfish org.xnio io.undertow io.netty io.vertx
	io.quarkus io.smallrye io.micronaut io.helidon io.dropwizard io.javalin io.grpc io.perfmark io.rsocket io.aeron
	com.linecorp.armeria com.twitter com.typesafe com.netflix com.ibm.ws weblogic reactor io.projectreactor io.reactivex
	rx org.reactivestreams okhttp3 okio retrofit2 com.squareup feign org.asynchttpclient graphql org.thymeleaf freemarker

	com.zaxxer com.mchange io.agroal org.hibernate org.jooq org.jdbi org.mybatis com.baomidou com.querydsl org.flywaydb
	liquibase org.postgresql com.mysql org.mariadb org.h2 org.hsqldb org.sqlite com.microsoft.sqlserver com.ibm.db2
	io.r2dbc com.mongodb org.bson redis.clients io.lettuce org.redisson com.datastax com.hazelcast org.infinispan
	org.jgroups org.ehcache net.sf net.spy org.rocksdb org.elasticsearch org.opensearch co.elastic com.rabbitmq io.nats
	io.confluent org.quartz com.amazonaws software.amazon com.azure io.fabric8 io.kubernetes

	com.google com.fasterxml tools.jackson org.json com.jayway net.minidev org.yaml com.ctc.wstx com.thoughtworks org.dom4j
	org.jdom2 org.jsoup com.esotericsoftware com.alibaba.fastjson com.alibaba.fastjson2 com.alibaba.druid org.xerial
	net.jpountz com.github.luben com.github.benmanes org.joda org.antlr antlr com.ibm.icu org.bouncycastle org.conscrypt
	com.nimbusds io.jsonwebtoken com.lmax org.jctools org.agrona it.unimi gnu.trove org.roaringbitmap io.vavr
	io.github.resilience4j dev.failsafe picocli joptsimple dagger lombok jnr

	org.slf4j ch.qos net.logstash io.micrometer com.codahale io.prometheus io.opentelemetry io.opentracing io.opencensus
	brave zipkin2 datadog com.datadog com.newrelic com.dynatrace io.sentry org.HdrHistogram one.profiler jtop

	net.bytebuddy javassist org.objectweb org.objenesis org.aspectj org.aopalliance org.osgi org.junit junit org.testng
	org.mockito org.assertj org.hamcrest org.jacoco org.gradle worker.org.gradle sbt com.intellij
`)

// compiledPages is where Tomcat puts the classes that it makes of an application's JSP files.
const compiledPages = "org.apache.jsp"

// relocations are the parts of a package's name under which a build hides the libraries that it bundles.
var relocations = setOf("shaded shade shadow repackaged relocated thirdparty")

// generatedMarks are in the names of proxies and other classes that are made while the JVM runs.
var generatedMarks = []string{
	"$$Lambda", "$Proxy", "CGLIB$$", "$$SpringCGLIB", "$$EnhancerBy", "$$FastClassBy", "$HibernateProxy", "$HibernateInstantiator", "$ByteBuddy$",
	"$MockitoMock$", "_$$_", "_ClientProxy.", "_Subclass.", "$Intercepted.", "$$InjectedInvoker", "$$StringConcat", "$$TypeSwitch",
}

// IsGenerated reports whether a method is of a class that was made while the JVM ran.
func IsGenerated(method string) bool {
	return strings.ContainsAny(method, "$_") && slices.ContainsFunc(generatedMarks, func(mark string) bool {
		_, rest, marked := strings.Cut(method, mark)
		// Outer$ProxyFactory was written by a person, and $Proxy12 was not.
		return marked && (mark != "$Proxy" || rest != "" && '0' <= rest[0] && rest[0] <= '9')
	})
}

// IsForeign reports whether the name of a package shows that it is not an application's.
func IsForeign(pkg string) bool {
	return !IsCompiledPage(pkg) && (LibraryOf(pkg) != "" || IsRelocated(pkg))
}

// IsCompiledPage reports whether a package holds what a server has made of an application's pages.
func IsCompiledPage(pkg string) bool { return Within(pkg, compiledPages) }

// LibraryOf returns the package of the JDK or of the known library that a package lies in, or "".
func LibraryOf(pkg string) string {
	for _, prefix := range jdkPackages {
		if strings.HasPrefix(pkg+".", prefix) {
			return strings.TrimSuffix(prefix, ".")
		}
	}
	return Enclosing(pkg, foreignPackages)
}

// IsLauncher reports whether a package's main classes start somebody else's code.
func IsLauncher(pkg string) bool { return InJDK(pkg+".") || Enclosing(pkg, launchers) != "" }

// IsRelocated reports whether a build has moved a library into the package.
func IsRelocated(pkg string) bool {
	// The last part does not count: com.acme.render.shadow is about shadows.
	for part := range strings.SplitSeq(PackageOf(pkg), ".") {
		if relocations[part] {
			return true
		}
	}
	return false
}

// launchers have main classes that start somebody else's code.
var launchers = setOf(`
	org.springframework.boot org.apache.catalina org.apache.commons.daemon org.eclipse.jetty
	org.eclipse.equinox org.apache.felix org.apache.karaf org.jboss org.wildfly org.glassfish com.ibm.ws weblogic io.quarkus
	io.vertx io.ktor io.helidon play org.apache.spark org.apache.flink org.apache.hadoop org.apache.storm org.apache.maven
	org.codehaus org.gradle worker.org.gradle sbt com.intellij org.junit junit org.testng org.openjdk.jmh groovy clojure
	scala dotty org.jetbrains org.jruby org.python com.amazonaws.services.lambda
`)
