package verdict

import (
	"fmt"
	"strings"

	"jtop/internal/profile"
)

// cpuHot reports a site that has most of the CPU time of a busy JVM.
func cpuHot(s *scene) []Finding {
	const (
		busy          = 0.5
		dominant      = 0.5
		notable       = 0.25
		focused       = 0.5
		mostCrowded   = 8
		mostlySending = 0.5
	)
	if !s.hasCPU() {
		return s.lacks(noCPU)
	}
	hot, used := s.blame(s.cpu), s.cores(s.cpu.total())
	// On a crowded machine a thread gets less than it wants, but one that only wakes often waits for a CPU too.
	wanted := min(max(used, s.crowd(func(*seat) bool { return true }).sum(func(t *seat) float64 { return t.busy })), mostCrowded*used)
	if !hot.found() || hot.share < notable || s.timed && (wanted*hot.share < busy*dominant || wanted < busy) {
		return nil
	}
	f := Finding{
		Title:  fmt.Sprintf("%s takes %s of the application's CPU time", short(hot.Name)+orInlined(hot.approximate), percent(hot.share)),
		Advice: "Make that line do less, or run it less often.",
	}
	f.point(hot, s.cpuEvent)
	if s.timed {
		f.say("%s uses %s of a core.", hot, percent(s.cores(hot.weight)))
	} else {
		f.say("The file does not say how long it was recorded for, so the JVM may not have been busy.")
	}
	leaf, focus := s.focus(hot.stacks)
	if focus < focused && s.timed {
		return nil
	}
	below := short(leaf) + orInlined(s.approximateIn(s.endingIn(hot.stacks, leaf), leaf))
	if callee := s.callee(hot); callee != "" && callee != leaf && leaf != hot.Name {
		f.say("It calls %s, and the hottest method below is %s.", short(callee), below)
	} else if leaf != hot.Name {
		f.say("The hottest method below it is %s.", below)
	}
	if hot.approximate {
		f.say("This code has debug info only at safepoints, so the line is only the likeliest.")
		f.Advice = "Make that method do less, or run it less often. `jtop record --precise` finds the inlined method and its line."
	}
	if strings.HasPrefix(leaf, "java.util.regex.") {
		f.Advice = "A regular expression takes the time: look for nested repetition such as (a+)+, and compile it only once."
	}
	s.sayCaller(&f, hot)
	// Every busy server spends much of its time in sending its answers, mostly from one line.
	sending := s.with(hot.stacks, usingSocket).total() / hot.weight
	if sending >= mostlySending {
		f.say("%s of that is in reading and writing sockets.", percent(sending))
		f.Advice = "That is usual for a busy server. If the line sends little at a time, buffer it."
	}
	f.raise(Warning, s.timed && hot.share*(1-sending) >= dominant)
	s.excuseWarmUp(&f)
	return []Finding{f}
}

// focus returns the hottest Java method in some samples, and the share of the hottest few. A line that starts a
// whole program, such as a compiler, has all its time and nothing to mend: there, that share is small.
func (s *scene) focus(weights samples) (hottest string, share float64) {
	const few = 8
	leaves := s.leaves(weights)
	names, total := ranked(leaves, strings.Compare), weights.total()
	for _, name := range names[:min(len(names), few)] {
		share += leaves[name] / total
	}
	return names[0], share
}

// leaves sums samples by their innermost Java method, which each must have.
func (s *scene) leaves(weights samples) map[string]float64 {
	leaves := map[string]float64{}
	for stack, weight := range weights {
		leaves[s.javaLeaf(stack)] += weight
	}
	return leaves
}

func (s *scene) endingIn(weights samples, method string) samples {
	return weights.where(func(stack profile.StackID) bool { return s.javaLeaf(stack) == method })
}

func (s *scene) javaLeaf(stack profile.StackID) string {
	for s.Methods[s.Leaf(stack).Method].Origin != profile.Java {
		stack = s.Nodes[stack].Parent
	}
	return s.Methods[s.Leaf(stack).Method].Name
}
