package work

import (
	"fmt"
	"strings"
	"testing"

	"jtop/internal/profile"
)

func TestEndpointsHoldNoValues(t *testing.T) {
	var endpoints Endpoints
	for _, c := range []struct{ path, route, want string }{
		{"/api/v2/orders/41?token=x", "", "GET /api/v2/orders/{id}"},
		{"/cart;jsessionid=AB", "", "GET /cart"},
		{"/users/ada@example.com/resetPassword", "", "GET /users/{id}/resetPassword"},
		{"/t/xKqWmZpLrTyB/0b7c9f1e-aaaa", "", "GET /t/{id}/{id}"},
		{"http://ada:pw@host/a", "", "GET /a"},
		{"/", "", "GET /"},
		{"/people/ada", "/people/{name}", "GET /people/{name}"},
		{"/people/bob", "", "GET /people/{name}"},
	} {
		if got := endpoints.Name(Line{"GET", c.path, c.route}); got != c.want {
			t.Errorf("%s is %q, want %q", c.path, got, c.want)
		}
	}
}

func TestEndpointsAreBounded(t *testing.T) {
	var endpoints Endpoints
	word := func(n int) string { return strings.Map(func(r rune) rune { return r - '0' + 'a' }, fmt.Sprint(n)) }
	names := map[string]bool{}
	for i := range 100 {
		names[endpoints.Name(Line{method: "GET", path: "/people/" + word(i)})] = true
	}
	if len(names) != maxSiblings+1 || !names["GET /people/{id}"] {
		t.Errorf("%d names", len(names))
	}
	for i := range 10_000 {
		names[endpoints.Name(Line{method: "GET", path: "/" + word(i%30) + "/" + word(i/30)})] = true
	}
	if len(names) != maxEndpoints+1 || !names[profile.MoreEndpoints] {
		t.Errorf("%d names", len(names))
	}
}
