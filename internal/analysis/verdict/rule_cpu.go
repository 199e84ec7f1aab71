package verdict

import (
	"fmt"
	"slices"
	"strings"

	"jtop/internal/profile"
)

// cpuHot reports a site that has most of the CPU time, if somebody waits for that or it is a known waste.
func cpuHot(s *window) []Finding {
	const (
		busy       = 0.5 // cores, of which the site has the dominant share
		dominant   = 0.5
		notable    = 0.25
		wasteful   = 0.15 // cores
		focused    = 0.5
		mostQueued = 8
	)
	if !s.hasCPU() {
		return s.lacks(noCPU)
	}
	hot, used := s.blame(s.cpu), s.cores(s.cpu.total())
	if !hot.found() || hot.share < notable {
		return nil
	}
	// On a crowded machine a thread gets less than it wants, but one that only wakes often waits for a CPU too.
	wanted := min(used+s.spent(profile.InRunQueue).mean(), mostQueued*used)
	f := Finding{
		Title:  fmt.Sprintf("%s takes %s of the application's CPU time", short(hot.Name)+orInlined(hot.approximate), percent(hot.share)),
		Advice: "Keep that result instead of working it out again, do the work on less data, or move it out of the path of requests.",
		Began:  s.beginningOf(s.running(hot)),
	}
	f.point(hot, s.cpuEvent)
	if s.timed {
		f.say("%s uses %s of a core.", hot, percent(s.cores(hot.weight)))
	} else {
		f.say("The file does not say how long it was recorded for, so the JVM may not have been busy.")
	}
	focus := s.sayWhatIsBelow(&f, hot)
	s.sayCaller(&f, hot)
	s.sayEndpoint(&f, hot.Call)
	cause := s.explain(&f, hot.certain)
	serving := hot.stacks.where(s.serves).total() > hot.weight/2
	// Every busy server spends much of its time in sending its answers, mostly from one line.
	sending := s.with(hot.stacks, usingSocket).total() / hot.weight
	switch cores := wanted * hot.share; {
	case !s.timed:
	case cause != nil && cause.Waste && (serving && cores >= wasteful || cores >= busy):
		f.Severity = Warning
	case cores < busy*dominant || wanted < busy:
		return nil
	case s.spinsOnNothing(hot):
		f.Severity, f.Basis = Warning, Inferred
		f.say("It reads or selects over and over, and never waits or copies any data.")
		f.Advice = "End the loop when the read returns -1 or null, and cancel a key that stays ready."
	case !serving && !s.holdsUpClients(hot), focus < focused && cause == nil:
		return nil // a batch or a spinning consumer harms nobody, and the budget shows it
	case hot.share*(1-sending) >= dominant:
		f.Severity = Warning
		s.sayIfEndless(&f, hot)
	case sending >= dominant:
		f.say("%s of that is in reading and writing sockets.", percent(sending))
		f.Advice = "That is usual for a busy server. If the line sends little at a time, buffer it."
	}
	s.excuseWarmUp(&f)
	return []Finding{f}
}

// running returns the threads that have a culprit's samples.
func (s *window) running(hot culprit) sightings {
	return s.onCPU.where(func(t *sighting) bool { return hot.stacks[t.stack] > 0 })
}

// sayWhatIsBelow names the hottest method under a site, and returns the share of the hottest few.
func (s *window) sayWhatIsBelow(f *Finding, hot culprit) (focus float64) {
	leaf, focus := s.focus(hot.stacks)
	below := short(leaf) + orInlined(s.approximateIn(s.endingIn(hot.stacks, leaf), leaf))
	if callee := s.callee(hot); callee != "" && callee != leaf && leaf != hot.Name {
		f.say("It calls %s, and the hottest method below is %s.", short(callee), below)
	} else if leaf != hot.Name {
		f.say("The hottest method below it is %s.", below)
	}
	if hot.approximate {
		f.Basis = Inferred
		f.say("This code has debug info only at safepoints, so the line is only the likeliest. `jtop record --precise` finds it for certain.")
	}
	return focus
}

// holdsUpClients reports whether requests wait for a site's result, or for the cores that it takes.
func (s *window) holdsUpClients(hot culprit) bool {
	const several = 2
	if len(s.readings) > 0 && slices.ContainsFunc(s.waitFindings(), func(f Finding) bool { return f.Focus.Site.Method == hot.Method }) {
		return true
	}
	queued := s.spent(profile.InRunQueue).where(func(t *sighting) bool { return s.serves(t.stack) }).mean()
	return s.cores(hot.weight) >= twoThreads && queued >= several*s.cores(s.cpu.where(s.serves).total())+someTime
}

// spinsOnNothing recognises a loop around a socket that has ended, or a selector that never blocks.
func (s *window) spinsOnNothing(hot culprit) bool {
	polling := hot.stacks.where(func(stack profile.StackID) bool {
		return s.runs(stack, "NioSocketImpl.read", "SocketInputStream.read", "SocketChannelImpl.read", "SelectorImpl.select") &&
			!s.runs(stack, "SelectorImpl.selectNow", "skb_copy_datagram", "schedule")
	})
	threads := s.running(hot).tids()
	sleeps := s.time.where(func(t *sighting) bool { return !t.running() && slices.Contains(threads, t.TID) }).mean()
	return polling.total() >= hot.weight/2 && sleeps < 0.01 && s.cores(hot.weight)/float64(max(len(threads), 1)) >= someTime
}

// sayIfEndless tells one task that never ends from many that are each dear.
func (s *window) sayIfEndless(f *Finding, hot culprit) {
	tids := s.running(hot).tids()
	endless := s.sightingsOf(func(t *sighting) bool { return t.when&1 != 0 && t.work().For >= hung && slices.Contains(tids, t.TID) })
	if len(endless) == 0 {
		return
	}
	f.say("Thread %s has been in one task for at least %s.", endless[0].Name, span(endless[0].work().For))
	if s.knownCause(hot.certain) == nil {
		f.Advice = "Look for a loop whose end is never reached."
	}
}

// focus returns the hottest Java method in some samples, and the share of the hottest few. A line that starts a
// whole program, such as a compiler, has all its time and nothing to mend: there, that share is small.
func (s *window) focus(weights samples) (hottest string, share float64) {
	const few = 8
	leaves := s.leaves(weights)
	names, total := ranked(leaves, strings.Compare), weights.total()
	for _, name := range names[:min(len(names), few)] {
		share += leaves[name] / total
	}
	return names[0], share
}

// leaves sums samples by their innermost Java method, which each must have.
func (s *window) leaves(weights samples) map[string]float64 {
	leaves := map[string]float64{}
	for stack, weight := range weights {
		leaves[s.javaLeaf(stack)] += weight
	}
	return leaves
}

func (s *window) endingIn(weights samples, method string) samples {
	return weights.where(func(stack profile.StackID) bool { return s.javaLeaf(stack) == method })
}

func (s *window) javaLeaf(stack profile.StackID) string {
	for s.Methods[s.Leaf(stack).Method].Origin != profile.Java {
		stack = s.Nodes[stack].Parent
	}
	return s.Methods[s.Leaf(stack).Method].Name
}
