package ui

import (
	"math"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode"

	"jtop/internal/profile"
)

const traceID = "4bf92f3577b34da6a3ce929d0e0e4736"

// servingShop has a rare wait for a row, 500 queries in each order, a quick endpoint and a task.
func servingShop() *profile.Recording {
	const ms = time.Millisecond
	call := func(name, file string, line int32) profile.Call {
		return profile.Call{Method: profile.Method{Name: name, Descriptor: "()J", File: file}, Line: line}
	}
	read := call("sun.nio.ch.SocketDispatcher.read0", "SocketDispatcher.java", 0)
	report := &profile.RequestReport{To: 30 * time.Second, Stacks: [][]profile.Call{
		{read, call("com.acme.Stock.take", "Stock.java", 44)}, {read, call("com.acme.Cart.total", "Cart.java", 5)},
	}}
	add := func(second int, count int64, duration time.Duration, q profile.Request) {
		q.End, q.Count, q.Duration, q.Total = time.Duration(second)*time.Second+900*ms, count, duration, duration*time.Duration(count)
		report.Requests = append(report.Requests, q)
	}
	cpu := func(from, to time.Duration) profile.RequestPart {
		return profile.RequestPart{Kind: profile.OnCPU, From: from, To: to, Spent: to - from}
	}
	for second := range 30 {
		add(second, 48, 8*ms, profile.Request{Endpoint: "POST /reserve", Parts: []profile.RequestPart{cpu(0, 8*ms)}})
		add(second, 1, 810*ms, profile.Request{Endpoint: "POST /reserve", TraceID: traceID, Parts: []profile.RequestPart{cpu(0, 110*ms), {
			Kind: profile.AtDatabase, From: 110 * ms, To: 810 * ms, Spent: 700 * ms, Calls: 1, Peer: "10.0.0.7:5432", Stack: 1,
			Statement: "update stock set n = n - ? where sku = ?",
		}}})
		add(second, 100, 4*ms, profile.Request{Endpoint: "GET /items/{id}"})
		add(second, 210, 4*ms, profile.Request{Endpoint: profile.Unnamed})
		add(second, 1, 2000*ms, profile.Request{Endpoint: "com.acme.Mail.send", Task: true})
		if second >= 20 {
			add(second, 2, 600*ms, profile.Request{Endpoint: "GET /orders/{id}", Parts: []profile.RequestPart{{
				Kind: profile.AtDatabase, To: 600 * ms, Spent: 400 * ms, Calls: 500, Peer: "10.0.0.7:5432", Stack: 2,
				Statement: "select cents from price where id = ?",
			}}})
		}
	}
	rec := shop(30)
	rec.RequestReport = report
	return rec
}

// oddShop has what a damaged file can have and still be valid.
func oddShop() *profile.Recording {
	name := "[red]x\x1b[2Jy\n日本語" + strings.Repeat("z", 2000)
	parts := []profile.RequestPart{
		{Kind: profile.TimeKind(name), From: time.Hour, Spent: 2 * time.Hour, Calls: math.MaxInt, Peer: name, Statement: name, Stack: 1},
		{To: time.Hour, Stack: -1}, {Stack: 9},
	}
	odd := []profile.Request{
		{Endpoint: name, End: 5 * time.Second, Duration: time.Second, Count: 1, Total: time.Hour, TraceID: name, Parts: parts},
		{End: time.Second, Count: 1 << 32, Parts: parts}, {Endpoint: "a", End: math.MinInt64, Count: 1}, {Endpoint: "b", End: math.MaxInt64, Count: 1},
	}
	rec := shop(30)
	rec.RequestReport = &profile.RequestReport{
		To: 30 * time.Second, Requests: odd, UnderWay: odd, Problem: name,
		Stacks: [][]profile.Call{slices.Repeat([]profile.Call{{Method: profile.Method{Name: name, File: name}, Line: -1}}, 100)},
	}
	return rec
}

func TestFromAnEndpointToTheStackOfAPart(t *testing.T) {
	s := newSession(t, servingShop()).want("1Methods", "0Requests").keys("0").golden("requests")
	s.resize(160, 36).want("0 Requests").golden("requests-wide").resize(80, 24)
	s.keys("Enter").want(traceID).golden("endpoint")
	s.keys("Enter").wantSelected("database 10.0.0.7:5432").golden("request")
	s.keys("Enter").want("700 ms, database", "SocketDispatcher.read0", "com.acme.Stock.take(Stock.java:44)")
	s.keys("Esc Home Enter").want("No stack was taken")
	s.keys("0 j").want("500 times", "select cents from price").keys("m").want("› Cart.total")
	s.keys("Esc /").typeText("stock").keys("Enter").want("POST /reserve").wantNo("GET /")
}

func TestRequestsFollowTheWindow(t *testing.T) {
	s := newSession(t, servingShop(), timingCommands()...).keys("0").want("GET /orders/{id}", "490 finished")
	s.keys("[ [").wantNo("GET /orders/{id}").want("POST /reserve").keys("L").want("GET /orders/{id}")
}

func TestAStuckServerShowsItsRequests(t *testing.T) {
	stuck := func(seconds int) *profile.Recording {
		rec, now := shop(seconds), time.Duration(seconds)*time.Second
		age := now - 18*time.Second
		rec.RequestReport = &profile.RequestReport{To: now, Problem: "a caveat", UnderWay: []profile.Request{{
			Endpoint: "GET /rates", End: now, Duration: age, Count: 1, TraceID: traceID,
			Parts: []profile.RequestPart{{Kind: profile.AtSocket, To: age, Spent: age, Peer: "10.0.0.9:443"}},
		}}}
		return rec
	}
	s := newSession(t, stuck(30), timingCommands()...).keys("0").wantSelected(">12.0 s").want("a caveat", "socket 10.0.0.9:443")
	s.keys("Enter").wantSelected("under way").want(traceID)
	s.keys("Enter").advance(stuck(31)).want("under way for 13.0 s").advance(shop(32)).want("under way for 13.0 s")
}

func TestNoRequestsSaysWhy(t *testing.T) {
	newSession(t, shop(30)).keys("0 Enter m").want("This file has no requests")
	quiet := shop(30)
	quiet.RequestReport = &profile.RequestReport{From: 25 * time.Second, To: 30 * time.Second}
	newSession(t, quiet, timingCommands()...).keys("0").want("No request or executor's task has run").keys("[ [").want("only from 14:00:25")
}

func TestRequestsStayText(t *testing.T) {
	s := newSession(t, oddShop())
	for _, key := range []string{"0", "j", "j", "/ r e d Enter", "Enter", "End", "Enter", "Enter", "End"} {
		if strings.ContainsFunc(strings.ReplaceAll(s.keys(key).text(), "\n", ""), unicode.IsControl) {
			t.Errorf("a control character reached the screen: %q", s.text())
		}
	}
	s.want(`[red]x\x1b[2Jy\n`)
}
