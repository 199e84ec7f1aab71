package jvmattach

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"unicode"

	"jtop/internal/jvm/probes"
	"jtop/internal/profile"
)

// Repeated in agent/timing.h.
const (
	opInstallProbes op = 64 + iota
	opTiming
	opSuspend
	opResume
)

// MaxTimedMethods is the most methods that one connection times at once. JtopSession.java enforces it.
const MaxTimedMethods = 256

// maxReportParts is enough for the deepest stacks of all slow calls of all methods.
const maxReportParts = 21

// Timer times every call of chosen methods, by rewriting their bytecode. The original bytecode returns when the
// connection ends. Its methods are safe for concurrent use.
//
// Methods are named by patterns, as CheckPatterns describes them.
type Timer struct {
	agent *Agent

	mu sync.Mutex
	// stacks are those of the latest report's slow calls. The agent sends each only once.
	stacks map[slowCallID][]profile.Call
}

// TimingChange is what a request did.
type TimingChange struct {
	Methods []profile.Method // that were added or removed
	Refused []profile.Refusal
}

// NewTimer defines the probes' classes in the JVM, unless it has them. A connection needs only one Timer.
func (a *Agent) NewTimer(ctx context.Context) (*Timer, error) {
	var files encoder
	for _, class := range probes.Classes() {
		files = files.string(string(class))
	}
	if _, err := a.call(ctx, opInstallProbes, files); err != nil {
		return nil, err
	}
	return &Timer{agent: a}, nil
}

// Add starts to time the loaded methods that match. If a pattern matches none, or all together match too many,
// it changes nothing.
func (t *Timer) Add(ctx context.Context, patterns ...string) (TimingChange, error) {
	return t.change(ctx, "add", patterns)
}

// AddCallees starts to time what the timed methods that match call.
func (t *Timer) AddCallees(ctx context.Context, patterns ...string) (TimingChange, error) {
	return t.change(ctx, "callees", patterns)
}

// Remove restores the timed methods that match, and forgets their figures.
func (t *Timer) Remove(ctx context.Context, patterns ...string) (TimingChange, error) {
	return t.change(ctx, "remove", patterns)
}

// Reset sets all figures to zero.
func (t *Timer) Reset(ctx context.Context) error {
	_, err := t.ask(ctx, "reset")
	return err
}

// Report returns the figures of all timed methods, in the order in which they were added.
func (t *Timer) Report(ctx context.Context) ([]profile.MethodTiming, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for asked := 1; ; asked++ {
		reply, err := t.ask(ctx, "report")
		if err != nil {
			return nil, err
		}
		var timings []profile.MethodTiming
		timings, t.stacks = reply.timings(t.stacks)
		if !reply.More || asked == maxReportParts {
			return timings, nil
		}
	}
}

func (t *Timer) change(ctx context.Context, verb string, patterns []string) (change TimingChange, err error) {
	if err := CheckPatterns(patterns); err != nil {
		return change, err
	}
	request := verb
	for _, pattern := range patterns {
		method := parsePattern(pattern)
		request += "\n" + method.Name + method.Descriptor
	}
	reply, err := t.ask(ctx, request)
	if err != nil {
		return change, err
	}
	for _, method := range reply.Methods {
		change.Methods = append(change.Methods, methodOfKey(method.Key))
	}
	for _, refusal := range reply.Refused {
		change.Refused = append(change.Refused, profile.Refusal{Method: methodOfKey(refusal.Key), Reason: refusal.Reason})
	}
	return change, nil
}

func (t *Timer) ask(ctx context.Context, request string) (*timingReply, error) {
	answer, err := t.agent.call(ctx, opTiming, []byte(request))
	if err != nil {
		return nil, err
	}
	return decodeTimingReply(answer.rest)
}

// CheckPatterns says what is wrong with a list of patterns for methods. A pattern is CLASS.METHOD, which a
// descriptor or its beginning may follow. A star stands for any text, and the class needs no package.
// CLASS::METHOD, CLASS#METHOD and slashes in a package are accepted too.
func CheckPatterns(patterns []string) error {
	const advice = "write CLASS.METHOD, as in com.acme.Cart.total or 'Cart.*'"
	if len(patterns) == 0 {
		return errors.New("no method is named: " + advice)
	}
	if len(patterns) > MaxTimedMethods {
		return fmt.Errorf("jtop times at most %d methods at once: name fewer", MaxTimedMethods)
	}
	for _, pattern := range patterns {
		method := parsePattern(pattern)
		switch dot := strings.LastIndex(method.Name, "."); {
		case len(pattern) > maxNameBytes:
			return fmt.Errorf("a method's name has more than %d bytes: shorten it with a *", maxNameBytes)
		case dot < 1 || dot == len(method.Name)-1 || strings.ContainsFunc(method.Name+method.Descriptor, unicode.IsControl):
			return fmt.Errorf("%q names no method: %s", pattern, advice)
		case strings.Contains(method.Name, "$$Lambda"):
			host, _, _ := strings.Cut(method.Name, "$$Lambda")
			return fmt.Errorf("the JVM lets nobody change the class of a lambda: time its body, one of '%s.lambda$*'", host)
		case !descriptorStart.MatchString(method.Descriptor):
			return fmt.Errorf("%q does not end in a descriptor: leave out the parentheses to time every overload, "+
				"or write them as javap -s does, as in 'Cart.total(ILjava/lang/String;)V'", pattern)
		}
	}
	return nil
}

var descriptorStart = regexp.MustCompile(`^(\((\[*([BCDFIJSZ]|L[^;*]+;))*(\)(\[*([BCDFIJSZV]|L[^;*]+;))?)?)?$`)

func parsePattern(pattern string) profile.Method {
	method := methodOfKey(strings.TrimSpace(pattern))
	method.Name = strings.NewReplacer("::", ".", "#", ".", "/", ".").Replace(method.Name)
	return method
}
