package profile

import (
	"testing"
)

func TestNamesTellTheApplicationFromLibraries(t *testing.T) {
	var byNames *Application
	for name, own := range map[string]bool{
		"com.acme.Cart.total":                       true,
		"Shop.main":                                 true,
		"javalin.demo.App.main":                     true,
		"com.acme.Cart.lambda$total$0":              true,
		"com.acme.Cart$$anonfun$total$1.apply":      true,
		"com.acme.Cart$ProxyFactory.make":           true,
		"com.acme.render.shadow.Map.draw":           true,
		"org.apache.jsp.index_jsp._jspService":      true,
		"java.util.HashMap.get":                     false,
		"kotlin.collections.CollectionsKt.first":    false,
		"scala.collection.immutable.List.map":       false,
		"org.codehaus.groovy.runtime.Invoker.call":  false,
		"org.apache.catalina.core.StandardHost.run": false,
		"com.zaxxer.hikari.pool.HikariPool.get":     false,
		"com.acme.shaded.guava.Lists.of":            false,
		"com.acme.Cart$$Lambda.run":                 false,
		"com.acme.Cart$$SpringCGLIB$$0.total":       false,
		"com.acme.$Proxy12.total":                   false,
	} {
		if got := byNames.Owns(Method{Name: name}); got != own {
			t.Errorf("%s is the application's: %v, want %v", name, got, own)
		}
	}
	if byNames.Owns(Method{Name: "deflate", Origin: Native}) {
		t.Error("native code is the application's")
	}
}

func TestTheJVMOverrulesNamesAndTheUserOverrulesBoth(t *testing.T) {
	found := &Application{Packages: map[string]bool{"org.apache.mine": true, "net.obscure": false}}
	chosen := found.Choosing([]string{"net/obscure/*", "Shop"})
	for name, want := range map[string][2]bool{
		"org.apache.mine.A.run": {true, false},
		"net.obscure.B.run":     {false, true},
		"net.obscurely.C.run":   {true, false},
		"Shop$Till.run":         {true, true},
	} {
		if got := [2]bool{found.Owns(Method{Name: name}), chosen.Owns(Method{Name: name})}; got != want {
			t.Errorf("%s: found and chosen say %v, want %v", name, got, want)
		}
	}
}
