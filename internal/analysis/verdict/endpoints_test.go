package verdict

import (
	"slices"
	"strings"
	"testing"
	"time"

	"jtop/internal/profile"
)

const querying = "sun.nio.ch.Net.poll sun.nio.ch.NioSocketImpl.read org.postgresql.jdbc.PgStatement.execute "

// withQueriesInALoop adds requests whose time goes to many queries at line 74 of Orders.list.
func withQueriesInALoop(recording *profile.Recording) *profile.Recording {
	const took = 60 * time.Millisecond
	loop := profile.RequestPart{Kind: profile.AtDatabase, Spent: took, Calls: 400, Peer: "db:5432", Statement: "select price", Stack: 1}
	recording.RequestReport = &profile.RequestReport{
		To:       10 * time.Second,
		Requests: []profile.Request{{Endpoint: "GET /orders", End: 9 * time.Second, Duration: took, Count: 50, Total: 50 * took, Parts: []profile.RequestPart{loop}}},
		Stacks:   [][]profile.Call{{{Method: profile.Method{Name: "com.acme.Orders.list", File: "Orders.java"}, Line: 74}}},
	}
	return recording
}

func query(s *stage, threads int, line, statement, peer string, lasted time.Duration) {
	waiters := s.threads(threads, "exec", profile.Idle, querying+"com.acme.Orders.list:"+line+inRequest)
	stall(waiters, profile.OnSocket, peer, lasted)
	work(waiters, profile.Work{For: lasted, Statement: statement})
}

func TestALoopOfQueriesHasItsOwnLineWhereverTheReadingsMetItsThread(t *testing.T) {
	for line, statement := range map[string]string{"73": "select lines", "74": "select price"} {
		v := now(withQueriesInALoop(record(10, func(s *stage) {
			if s.second == 8 {
				query(s, 1, line, statement, "db:5432", time.Millisecond)
			}
		})))
		expect(t, v, "io-wait", "Orders.java:74)", "400 queries, one after another", "select price")
		if len(v.Findings) != 1 {
			t.Error(textOf(v))
		}
	}
}

func TestTwoWaitsInOneMethodKeepTheirStatements(t *testing.T) {
	for _, line := range []string{"80", "74"} {
		for _, longest := range []time.Duration{time.Second, time.Hour} {
			v := now(withQueriesInALoop(record(10, func(s *stage) {
				query(s, 20, line, "update stock", "db:5432", min(s.elapsed(), longest))
			})))
			for statement, line := range map[string]string{"update stock": line, "select price": "74"} {
				if !slices.ContainsFunc(v.Findings, func(f Finding) bool {
					return strings.HasSuffix(f.Site, "Orders.java:"+line+")") && strings.Contains(strings.Join(f.Evidence, " "), statement)
				}) {
					t.Errorf("want %q at line %s:\n%s", statement, line, textOf(v))
				}
			}
		}
	}
}

func TestThePeerAndTheStatementAreThoseOfTheBlamedLine(t *testing.T) {
	expect(t, now(record(10, func(s *stage) {
		query(s, 8, "80", "update stock", "primary:5432", s.elapsed())
		query(s, 6, "81", "select stock", "replica:5432", s.elapsed())
		query(s, 6, "82", "select stock", "replica:5432", s.elapsed())
	})), "io-wait", "Orders.java:80)", "threads wait on a database", "That line waits on primary:5432", "wait for: update stock")
}
