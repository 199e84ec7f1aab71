package owncode_test

import (
	"slices"
	"testing"
	"time"

	"jtop/internal/profile"
	"jtop/internal/profile/history"
	"jtop/internal/profile/owncode"
)

func TestTheSiteIsTheInnermostApplicationFrame(t *testing.T) {
	for want, names := range map[string][]string{
		"com.acme.Cart.total(A.java:41)":         {"java.util.HashMap.get", "com.acme.Cart$$Lambda.run", "com.acme.Cart.total", "com.acme.Shop.main"},
		"java.util.HashMap.get(A.java:41)":       {"java.util.HashMap.get", "io.netty.Loop.run"},
		"com.acme.Shop.order(A.java:41)":         {"com.zaxxer.Pool.get", "com.acme.Stock$$SpringCGLIB.reserve", "com.acme.Shop.order"},
		"com.acme.Stock.reserve(Unknown Source)": {"com.zaxxer.Pool.get", "com.acme.Stock$$SpringCGLIB.reserve", "io.netty.Loop.run"},
		"":                                       nil,
	} {
		r := history.NewRecorder(time.Time{})
		frames := []profile.FrameID{r.PlainFrame(profile.Method{Name: "memcpy", Origin: profile.Native})}
		for _, name := range names {
			frames = append(frames, r.Frame(profile.Frame{Method: r.Method(profile.Method{Name: name, File: "A.java"}), Line: 41, Tier: profile.C2}))
		}
		stack := r.Stack(frames)
		recording := r.Recording()
		byID, foundByID := owncode.NewSites(recording).Of(stack)
		byCalls, foundByCalls := recording.Application.Site(recording.Calls(frames))
		if got := []string{byID.Spelled(), byCalls.Spelled()}; !slices.Equal(got, []string{want, want}) || foundByID != (want != "") || foundByCalls != foundByID {
			t.Errorf("the sites of %v are %q, want %q", names, got, want)
		}
	}
}
