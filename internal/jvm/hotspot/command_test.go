package hotspot

import "testing"

func TestMainName(t *testing.T) {
	const launcher = "jdk.compiler/com.sun.tools.javac.launcher.SourceLauncher "
	for _, test := range []struct{ command, classPath, want string }{
		{"", "", ""},
		{"com.acme.Shop in/orders.jar", "lib", "com.acme.Shop"},
		{"shop/com.acme.Shop -v", "", "com.acme.Shop"},
		{"/srv/shop.jar a b", "", "shop.jar"},
		{"/srv/my apps/shop.jar", "/srv/my apps/shop.jar", "shop.jar"},
		{"old.jar copy/my shop.war other.jar", "old.jar copy/my shop.war", "my shop.war"},
		{launcher + "my code/Main.java Other.java", "", "Main.java"},
		{launcher + "bin/script now", "", "script"},
	} {
		if got := mainName(test.command, func() string { return test.classPath }); got != test.want {
			t.Errorf("%q is named %q, want %q", test.command, got, test.want)
		}
	}
}
