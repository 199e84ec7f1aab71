package ui

import (
	"context"
	"errors"
	"math"
	"testing"
	"time"

	"jtop/internal/monitor/commands/command"
	"jtop/internal/profile"
)

// walkedShop has had some walks, 3 s apart. A small list leaks beside a large map.
func walkedShop(walks int) *profile.Recording {
	rec := leakingShop(40)
	r := &profile.HolderReport{Holders: []profile.Holder{
		{
			Field: "com.acme.Catalogue.prices", Path: []string{"static com.acme.Catalogue.prices"}, Class: "java.util.HashMap", Bytes: 300 << 20,
			Contents: profile.Contents{Class: "com.acme.Price", Objects: 41_000}, Bound: "a maximum size",
		},
		{Field: "com.acme.Cart.seen", Path: []string{"static com.acme.Main.cart", "com.acme.Cart.seen"}, Class: "java.util.ArrayList", Bytes: 60 << 20},
	}}
	for i := range walks {
		r.Walks = append(r.Walks, profile.Walk{At: time.Duration(32+3*i) * time.Second, Bytes: 400 << 20})
	}
	if walks > 1 {
		leak := &r.Holders[1]
		leak.BytesPerSecond, leak.Steady = 10<<20, walks > 2
		leak.Adders = []profile.Call{{Method: profile.Method{Name: "com.acme.Cart.remember", File: "Cart.java"}, Line: 41}}
	}
	rec.HolderReport = r
	return rec
}

func TestAKeyWalksTheHeapTwiceAndThenOnceMore(t *testing.T) {
	defer func(was time.Duration) { walksApart = was }(walksApart)
	walksApart = 0
	var s *session
	walks, outcome := 0, make(chan error)
	s = newSession(t, leakingShop(40), command.Command{Name: "holders", Run: func(ctx context.Context, call *command.Call) error {
		call.Progress("walking the heap: 70.7 MiB of at most 1.25 GiB")
		select {
		case <-ctx.Done():
			return ctx.Err()
		case err := <-outcome:
			if err == nil {
				walks++
				s.publish(walkedShop(walks))
			}
			return err
		}
	}}).settle()
	s.keys("5").want(" o who holds  W ").keys("o").want("Heap › Who holds", "Walking the heap", "Esc cancel")
	s.keys("Esc").settle().want("cancelled").wantNo("Who holds", "failed")

	s.keys("o")
	outcome <- errors.New("objects have moved")
	s.redraw().want("Esc cancel", "70.7 MiB of at most")
	s.settle().want("objects have moved", "No walk of the heap has finished")

	s.keys("o o")
	outcome <- nil
	for s.rec.HolderReport == nil {
		(<-s.posted)()
	}
	s.redraw().wantSelected("Catalogue.prices holds").want("Esc cancel").wantNo("A MINUTE").keys("Down")
	outcome <- nil
	s.settle().wantSelected("+600 MiB Cart.seen holds").want("growth over 3.00 s", "Cart.remember(Cart.java:41) adds to it.")

	s.keys("o Esc").settle().wantSelected("Cart.seen holds").keys("o")
	outcome <- nil
	s.settle().want("growth over 6.00 s").keys("Esc").wantNo("Who holds")
	if walks != 3 {
		t.Errorf("%d walks finished, want 3", walks)
	}
}

func TestASnapshotShowsItsWalk(t *testing.T) {
	newSession(t, leakingShop(40)).settle().keys("5").wantNo("who holds").keys("o").wantNo("Who holds")
	s := newSession(t, walkedShop(3)).settle().keys("5 o").want("It has a bound: a maximum size.").wantNo("walk again", "adding line")
	s.keys("Down").golden("who-holds").keys("m").want("› Cart.remember", "all threads").keys("Esc Enter").want("› Cart.remember")
	s.keys("Esc Home >").wantSelected("Cart.seen").keys("<").wantSelected("Catalogue.prices").keys("G").want("Path from a GC root")
}

func TestAHeapLeakLeadsToItsHolder(t *testing.T) {
	rec := walkedShop(3)
	for i := range rec.Moments {
		rec.Moments[i].Vitals.Heap.Max = 1 << 30
	}
	s := newSession(t, rec).settle().want("Cart.seen grows by")
	s.keys("Enter").want("› Who holds").wantSelected("Cart.seen holds")
}

func TestHostileHoldersStayText(t *testing.T) {
	const name = "\x1b[2J[red]\n"
	rec := walkedShop(2)
	rec.HolderReport.Walks = []profile.Walk{{}, {At: math.MaxInt64, Bytes: -1, Margin: math.MaxInt64}}
	rec.HolderReport.Holders = []profile.Holder{
		{Field: name, Class: name, Bound: name, Bytes: 1 << 50, BytesPerSecond: math.MaxInt64, Path: make([]string, 5000), Adders: []profile.Call{{}}},
		{Field: ".", BytesPerSecond: math.MinInt64}, {},
	}
	s := newSession(t, rec).settle().keys("5 o").want(`\x1b[2J[red]\n holds`)
	for size := range 12 {
		s.resize(15*size, 3*size).keys("Home G Esc m Esc End G Esc m > r")
	}
	rec.HolderReport.Holders = nil
	newSession(t, rec).settle().keys("5 o m G Down").want("No field holds")
}
