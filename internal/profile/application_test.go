package profile

import (
	"slices"
	"testing"
	"time"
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

func TestTheSiteIsTheInnermostApplicationFrame(t *testing.T) {
	for want, names := range map[string][]string{
		"com.acme.Cart.total(A.java:41)":         {"java.util.HashMap.get", "com.acme.Cart$$Lambda.run", "com.acme.Cart.total", "com.acme.Shop.main"},
		"java.util.HashMap.get(A.java:41)":       {"java.util.HashMap.get", "io.netty.Loop.run"},
		"com.acme.Shop.order(A.java:41)":         {"com.zaxxer.Pool.get", "com.acme.Stock$$SpringCGLIB.reserve", "com.acme.Shop.order"},
		"com.acme.Stock.reserve(Unknown Source)": {"com.zaxxer.Pool.get", "com.acme.Stock$$SpringCGLIB.reserve", "io.netty.Loop.run"},
		"":                                       nil,
	} {
		r := NewRecorder(time.Time{})
		frames := []FrameID{r.PlainFrame(Method{Name: "memcpy", Origin: Native})}
		for _, name := range names {
			frames = append(frames, r.Frame(Frame{Method: r.Method(Method{Name: name, File: "A.java"}), Line: 41, Tier: C2}))
		}
		stack := r.Stack(frames)
		recording := r.Recording()
		byID, foundByID := recording.Sites().Of(stack)
		byCalls, foundByCalls := recording.Application.Site(recording.Calls(frames))
		if got := []string{byID.Spelled(), byCalls.Spelled()}; !slices.Equal(got, []string{want, want}) || foundByID != (want != "") || foundByCalls != foundByID {
			t.Errorf("the sites of %v are %q, want %q", names, got, want)
		}
	}
}
