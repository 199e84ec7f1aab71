// Package application finds out which of a JVM's code is the application's.
package application

import (
	"maps"
	"time"

	"jtop/internal/monitor/collect"
	"jtop/internal/monitor/store"
	"jtop/internal/profile"
	"jtop/internal/profile/history"
	"jtop/internal/profile/owncode"
)

// triesOfAPackage bounds the searches for a package that has been unloaded, or that a collection keeps moving.
const triesOfAPackage = 3

// Collector publishes the application. Listing the JVM's classes takes tens of milliseconds, so it does that at the
// start, and again only when a stack has a package that it has not seen.
type Collector struct {
	env    collect.Env
	chosen []string

	code     owncode.LoadedCode
	listed   bool
	tries    map[string]int
	known    []profile.Method // whose packages need no search
	packages map[string]bool  // as published
}

// New begins to read the JVM in the background. The names, if any, are the packages that the user has chosen.
func New(env collect.Env, names []string) *Collector {
	c := &Collector{env: env, chosen: names, tries: map[string]int{}}
	env.Store.Update(func(r *history.Recorder) { r.Application = r.Application.Choosing(names) })
	env.Repeat(time.Second, c.refresh)
	return c
}

// Tick has nothing to do: the search keeps its own pace.
func (c *Collector) Tick(time.Time) {}

// Close has nothing to undo.
func (c *Collector) Close() {}

func (c *Collector) refresh() {
	if !c.seesNewPackages() && c.listed {
		return
	}
	// A class that is unloaded under the list cuts it short. What was read holds, and the next list goes on.
	c.listed = c.env.VM.ReadLoadedCode(&c.code) == nil
	if len(c.code.Sources) == 0 {
		return
	}
	if found := c.code.Application().Choosing(c.chosen); !maps.Equal(found.Packages, c.packages) {
		c.packages = found.Packages
		c.env.Store.Update(func(r *history.Recorder) { r.Application = found })
		c.env.Store.SetProblem(store.Topic{Rank: store.Remark, Name: "application"}, found.Mismatch(nil))
	}
}

func (c *Collector) seesNewPackages() bool {
	methods := c.env.Store.Latest().Methods
	fresh := methods
	if len(c.known) > 0 && len(c.known) <= len(methods) && &c.known[0] == &methods[0] { // the table has only grown
		fresh = methods[len(c.known):]
	}
	wanted := map[string]bool{}
	for _, method := range fresh {
		pkg := method.Package()
		if _, seen := c.code.Sources[pkg]; !seen && method.Origin == profile.Java && !method.InJDK() && c.tries[pkg] < triesOfAPackage {
			wanted[pkg] = true
		}
	}
	for pkg := range wanted {
		c.tries[pkg]++
	}
	if len(wanted) == 0 {
		c.known = methods
	}
	return len(wanted) > 0
}
