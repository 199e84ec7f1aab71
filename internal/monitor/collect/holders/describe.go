package holders

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"jtop/internal/analysis/holders"
	"jtop/internal/jvm/hotspot"
	"jtop/internal/known"
	"jtop/internal/profile"
	"jtop/internal/text"
)

// describe adds what the collection says of itself and, if it grows, what the bytecode does with it.
func describe(heap *hotspot.LiveHeap, found holders.Found, application *profile.Application) profile.Holder {
	holder := found.Holder
	read := holder
	calm := heap.Attempt(func() {
		if value := heap.ObjectAt(found.Value); value.ClassName() == holder.Class {
			readBound(value, &read)
		}
	})
	if calm {
		holder = read
	}
	if holder.BytesPerSecond > 0 && found.Own != nil {
		readUses(heap.FieldUses(found.Own.Class, found.Own.Name, application.OwnsClass), &holder)
	}
	return holder
}

func readBound(value hotspot.Object, holder *profile.Holder) {
	holder.Entries, _ = value.Int(known.EntryCount...)
	for _, limit := range known.Limits {
		most, _ := value.Int(limit.Most...)
		if most <= 0 || most == math.MaxInt32 || most == math.MaxInt64 {
			continue
		}
		holder.Bound = "a maximum size"
		entries := cmp.Or(holder.Entries, holder.Contents.Objects)
		holder.Limit = most
		if used, _ := value.Int(limit.Used...); used > 0 {
			holder.Limit = int64(float64(most) / float64(used) * float64(entries))
		}
		return
	}
	for _, path := range known.Lifetimes {
		if nanos, _ := value.Int(path); nanos > 0 && nanos < math.MaxInt64 {
			holder.Bound, holder.Lifetime = fmt.Sprint("entries that expire after ", text.Duration(time.Duration(nanos))), time.Duration(nanos)
			return
		}
	}
	// All that such a subclass is for is removeEldestEntry.
	if value.Is("java.util.LinkedHashMap") && !known.InJDK(value.ClassName()) {
		holder.Bound = "a subclass of LinkedHashMap, which can drop its eldest entry"
	}
}

// readUses prefers a call that is known to add, then any that is not known to read, and last an assignment.
func readUses(uses []hotspot.FieldUse, holder *profile.Holder) {
	const most = 4
	calls := func(use hotspot.FieldUse, names []string) bool {
		return slices.ContainsFunc(use.Calls, func(call string) bool { return known.HasAnyPrefix(call, names) })
	}
	for _, fits := range []func(hotspot.FieldUse) bool{
		func(use hotspot.FieldUse) bool { return calls(use, known.AddingMethods) },
		func(use hotspot.FieldUse) bool {
			return len(use.Calls) > 0 && !calls(use, known.RemovingMethods) && !calls(use, known.ReadingMethods)
		},
		func(use hotspot.FieldUse) bool { return len(use.Calls) > 0 && !calls(use, known.RemovingMethods) },
		func(use hotspot.FieldUse) bool { return use.Sets },
	} {
		for _, use := range uses {
			if fits(use) && len(holder.Adders) < most && !slices.Contains(holder.Adders, use.Call) {
				holder.Adders = append(holder.Adders, use.Call)
			}
		}
		if len(holder.Adders) > 0 {
			break
		}
	}
	for _, use := range uses {
		isFirstValue := strings.HasSuffix(use.Name, "init>")
		adds := slices.ContainsFunc(holder.Adders, func(adder profile.Call) bool { return adder.Method == use.Method })
		if use.Sets && !isFirstValue && !adds || calls(use, known.EmptyingMethods) {
			holder.Emptier = use.Call
		}
	}
	for _, adder := range holder.Adders {
		beside := func(names ...string) bool {
			return slices.ContainsFunc(uses, func(use hotspot.FieldUse) bool { return use.Method == adder.Method && calls(use, names) })
		}
		if holder.Bound == "" && beside("size") && beside(known.RemovingMethods...) {
			holder.Bound = "a method that checks its size and removes entries where it adds them"
		}
	}
}
