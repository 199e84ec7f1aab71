package known

import "testing"

func TestGeneratedClassesHaveOneName(t *testing.T) {
	for want, spellings := range map[string][]string{
		"a.Shop$$Lambda": {
			"a/Shop$$Lambda$14/1831932724", "a.Shop$$Lambda$14.1831932724", "a/Shop$$Lambda$3+0x00007f10.204349222",
			"a/Shop$$Lambda/0x000078", "a.Shop$$Lambda.0x000078",
		},
		"java.lang.invoke.LambdaForm$MH": {"java/lang/invoke/LambdaForm$MH/12", "java/lang/invoke/LambdaForm$MH+0x0800"},
		"com.sun.proxy.$Proxy":           {"com/sun/proxy/$Proxy0", "com/sun/proxy/$Proxy117"},
		"jdk.proxy.$Proxy":               {"jdk/proxy1/$Proxy4", "jdk/proxy12/$Proxy88"},
		"$Proxy":                         {"$Proxy3"},
		"jdk.internal.reflect.GeneratedMethodAccessor": {"jdk/internal/reflect/GeneratedMethodAccessor41"},
		"sun.reflect.GeneratedConstructorAccessor":     {"sun/reflect/GeneratedConstructorAccessor2"},
		"a.Cart$$EnhancerByCGLIB":                      {"a/Cart$$EnhancerByCGLIB$$9f3a01bc", "a/Cart$$EnhancerByCGLIB$$71c_2"},
		"a.Cart$$SpringCGLIB":                          {"a/Cart$$SpringCGLIB$$0", "a/Cart$$SpringCGLIB$$1"},
		"a.Cart$$SpringCGLIB$$FastClass":               {"a/Cart$$SpringCGLIB$$FastClass$$1"},
		"a.Cart$$EnhancerBySpringCGLIB$$FastClassBySpringCGLIB": {
			"a/Cart$$EnhancerBySpringCGLIB$$1a2b3c4d$$FastClassBySpringCGLIB$$ffe01",
		},
		"a.Cart$$EnhancerByGuice":    {"a/Cart$$EnhancerByGuice$$1230984/0x0008"},
		"a.Cart$ByteBuddy$auxiliary": {"a/Cart$ByteBuddy$Xk3p9QaZ$auxiliary$b7TTw0Lm"},
		"a.Cart$MockitoMock":         {"a/Cart$MockitoMock$1204481453", "a/Cart$MockitoMock$hT4xWq1z"},
		"a.Cart$HibernateProxy":      {"a/Cart$HibernateProxy$oJ2mPq8R"},
		"a.Cart_$$_jvst":             {"a/Cart_$$_jvst5e1_1f"},
	} {
		for _, spelling := range append(spellings, want) {
			if got := JavaClassName(spelling); got != want {
				t.Errorf("%s: got %s, want %s", spelling, got, want)
			}
		}
	}
}

func TestWrittenNamesKeepTheirNumbers(t *testing.T) {
	for _, name := range []string{"a.Cart$1", "a.v2.Sha256", "a.Http$Proxy2", "a.proxy1.Cart", "a.GeneratedIdAccessor2", "a.B$ByteBuddy$Config"} {
		if got := JavaClassName(name); got != name {
			t.Errorf("%s became %s", name, got)
		}
	}
	for method, want := range map[string]string{
		"lambda$main$0": "a.B.lambda$main$0", "access$100": "a.B.access$100", "CGLIB$total$3": "a.B.CGLIB$total",
		"total$original$Ab3dEf9h$accessor$Zz01yyQ2": "a.B.total$original$accessor",
	} {
		if got := JavaMethodName("a/B", method); got != want {
			t.Errorf("%s: got %s, want %s", method, got, want)
		}
	}
}
