package events

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"jtop/internal/monitor/collect"
	"jtop/internal/profile"
	"jtop/internal/text"
)

// Setting is an event with the rate to start it at.
type Setting struct {
	Event profile.Event
	Rate  collect.Rate
}

// Parse takes the words that begin with a letter for events, which commas may also part.
func Parse(words []string) (events []profile.Event, rest []string, err error) {
	for _, word := range words {
		if word == "" || word[0] < 'A' {
			rest = append(rest, word)
			continue
		}
		for name := range strings.SplitSeq(word, ",") {
			var event profile.Event
			if event.UnmarshalText([]byte(name)) != nil || event.Info().Collector == "" {
				return nil, nil, fmt.Errorf("unknown event %q: use one of %s", name, strings.Join(profile.EventNames(), ", "))
			}
			if !slices.Contains(events, event) {
				events = append(events, event)
			}
		}
	}
	return events, rest, nil
}

// ParseRate reads an interval. A bare number is in the event's unit, and 0 means its default.
func ParseRate(event profile.Event, word string) (collect.Rate, error) {
	if word == "0" {
		return collect.Rate{}, nil
	}
	if event.Unit() != profile.Nanoseconds {
		interval, err := text.ParseBytes(word)
		if err != nil || interval == 0 {
			return collect.Rate{}, fmt.Errorf("%q is no interval for %v: write a number above 0, like 1000 or 512k", word, event)
		}
		return collect.Rate{Interval: interval}, nil
	}
	var hz int
	if number, isRate := strings.CutSuffix(strings.ToLower(word), "hz"); isRate {
		hz, _ = strconv.Atoi(number)
	} else {
		period, err := time.ParseDuration(word)
		if err != nil {
			period, _ = time.ParseDuration(word + "ns")
		}
		if period > 0 && period <= time.Second {
			hz = int((time.Second + period/2) / period)
		}
	}
	if hz < 1 || hz > collect.MaxHz {
		return collect.Rate{}, fmt.Errorf("%q is no interval for %v: write a time from %v to 1s, or a rate from 1hz to %dhz",
			word, event, time.Second/collect.MaxHz, collect.MaxHz)
	}
	return collect.Rate{Hz: hz}, nil
}

// Plan returns what the arguments of start ask for, the main event first.
func (b *Registry) Plan(args []string) (plan []Setting, err error) {
	named, rest, err := Parse(args)
	if err != nil {
		return nil, err
	}
	if len(rest) > 1 || len(rest) == 1 && strings.HasPrefix(rest[0], "--") {
		return nil, fmt.Errorf("start takes events, one interval and --reset, and not %q", strings.Join(rest, " "))
	}
	for _, event := range named {
		plan = append(plan, Setting{Event: event})
	}
	if len(plan) == 0 {
		plan = b.settings(b.Latest())
	}
	if len(rest) == 0 {
		return plan, nil
	}
	rate, err := ParseRate(plan[0].Event, rest[0])
	for i := range plan {
		if plan[i].Event.Unit() == plan[0].Event.Unit() {
			plan[i].Rate = rate
		}
	}
	return plan, err
}
