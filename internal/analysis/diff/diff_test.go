package diff

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"jtop/internal/profile"
	"jtop/internal/profile/history"
	"jtop/internal/profile/query"
)

const sample = 5 * time.Millisecond

// load is the mean number of samples a second in each stack.
type load map[string]float64

var shop = load{
	"Server.run;shop.Cart.total;java.util.HashMap.get": 40, "Server.run;shop.Cart.total": 10, "Server.run;shop.Stock.find": 50,
	"Server.run;shop.Page.render": 60, "Server.run": 30, "Server.run;shop.Audit.log": 10,
}

func (l load) with(stack string, samples float64) load {
	changed := maps.Clone(l)
	changed[stack] = samples
	return changed
}

func (l load) times(factor float64) load {
	changed := load{}
	for stack, samples := range l {
		changed[stack] = samples * factor
	}
	return changed
}

// record draws each second's samples, and lets the whole load wander by some percent.
func (l load) record(random *rand.Rand, seconds int, requestsPerSecond int64) *query.Profile {
	r := history.NewRecorder(time.Unix(0, 0))
	r.Application = &profile.Application{Packages: map[string]bool{"shop": true}}
	r.RequestReport = &profile.RequestReport{To: time.Duration(seconds) * time.Second}
	wander := 0.0
	for second := range seconds {
		wander = 0.7*wander + 0.03*random.NormFloat64()
		for _, stack := range slices.Sorted(maps.Keys(l)) {
			var frames []profile.FrameID
			for i, name := range slices.Backward(strings.Split(stack, ";")) {
				frames = append(frames, r.Frame(profile.Frame{Method: r.Method(profile.Method{Name: name, File: "File.java"}), Line: int32(10 + i)}))
			}
			mean := l[stack] * (1 + wander)
			if count := math.Round(mean + math.Sqrt(mean)*random.NormFloat64()); count > 0 {
				r.Add(profile.Key{Stack: r.Stack(frames), Thread: r.Thread(profile.Thread{})}, uint32(count), int64(count)*int64(sample))
			}
		}
		r.RequestReport.Requests = append(r.RequestReport.Requests,
			profile.Request{Endpoint: "GET /", End: time.Duration(second) * time.Second, Count: requestsPerSecond, Total: time.Second})
		r.Seal(second + 1)
	}
	recording := r.Recording()
	return query.NewProfile(recording, profile.Query{To: seconds}, query.Shape{})
}

func seeded() *rand.Rand { return rand.New(rand.NewPCG(1, 2)) }

func realNames(c *Comparison) (names []string) {
	for _, change := range c.Real {
		names = append(names, change.Method.Name)
	}
	return names
}

func TestTheSameBehaviourSeldomDiffers(t *testing.T) {
	random, wide := seeded(), maps.Clone(shop)
	for i := range 60 {
		wide[fmt.Sprint("Server.run;shop.Rule.check", i)] = 3
	}
	const pairs = 100
	var alarms int
	for i := range pairs {
		drift := 0.85 + 0.3*random.Float64()
		if c := Compare(wide.record(random, 5+i%30, 0), wide.times(drift).record(random, 20, 0), query.ToSite); len(c.Real) > 0 {
			alarms++
		}
	}
	if alarms > pairs/50 {
		t.Errorf("%d of %d pairs differ", alarms, pairs)
	}
}

func TestARiseIsAloneAndAtItsSite(t *testing.T) {
	random := seeded()
	c := Compare(shop.record(random, 20, 0), shop.with("Server.run;shop.Cart.total;java.util.HashMap.get", 240).record(random, 40, 0), query.ToSite)
	if !slices.Equal(realNames(c), []string{"shop.Cart.total"}) || c.Basis != PerSecond {
		t.Fatalf("by %s: %+v", c.Basis, c.Changes())
	}
	first := c.Changes()[0]
	if site, innermost := c.Where(first); site.Line != 11 || innermost.Name != "java.util.HashMap.get" {
		t.Errorf("at %+v, in %v", site, innermost)
	}
	if want := 250 * float64(sample); math.Abs(first.After/want-1) > 0.05 || math.Abs(c.Rise()-1) > 0.1 {
		t.Errorf("%+v, and a rise of %v; want %v after", first, c.Rise(), want)
	}
	server := c.Root().Child(query.Identity{Name: "Server.run"})
	if !server.Delta().Significant || server.Child(query.Identity{Name: "shop.Page.render"}).Delta().Significant {
		t.Errorf("the caller has %+v, or its other callee has changed", server.Delta())
	}
}

func TestASmallRiseIsFound(t *testing.T) {
	random, found := seeded(), 0
	for range 20 {
		c := Compare(shop.record(random, 30, 0), shop.with("Server.run;shop.Audit.log", 20).record(random, 30, 0), query.ToSite)
		if slices.Equal(realNames(c), []string{"shop.Audit.log"}) {
			found++
		}
	}
	if found < 19 {
		t.Errorf("found in %d of 20", found)
	}
}

func TestRequestsAccountForTheLoad(t *testing.T) {
	random := seeded()
	before, doubled := shop.record(random, 30, 500), shop.times(2)
	if c := Compare(before, doubled.record(random, 30, 1000), query.ToSite); c.Basis != PerRequest || c.Rise() > 0 {
		t.Errorf("by %s: %+v", c.Basis, c.Changes())
	}
	if c := Compare(before, doubled.record(random, 30, 0), query.ToSite); c.Basis != PerSecond || len(c.Real) != len(c.Changes()) {
		t.Errorf("with no requests, by %s: %+v", c.Basis, c.Changes())
	}
	c := Compare(before, shop.times(0.5).with("Server.run;shop.Stock.find", 50).record(random, 30, 250), query.ToSite)
	if !slices.Equal(realNames(c), []string{"shop.Stock.find"}) || math.Abs(c.Rise()-0.25) > 0.05 {
		t.Errorf("at half the load: %+v", c.Changes())
	}
}

func TestANewNameIsNoRise(t *testing.T) {
	random := seeded()
	renamed := shop.with("Server.run;shop.Stock.find", 0).with("Server.run;shop.Stock.lookUp", 50)
	if c := Compare(shop.record(random, 30, 0), renamed.record(random, 30, 0), query.ToSite); len(c.Real) != 2 || c.Rise() > 0.05 {
		t.Errorf("a rise of %v: %+v", c.Rise(), c.Changes())
	}
}
