package work

import (
	"slices"
	"strings"

	"jtop/internal/jvm/hotspot"
	"jtop/internal/known"
)

// Connections finds a socket's objects by its descriptor, through the selectors of the JVM's servers. So it needs no
// stack, and serves a request that runs, or that has no thread. It is not safe for concurrent use.
type Connections struct {
	Fields *hotspot.FieldReader
	roots  []root
}

// root is a thread from which a server's selectors can be reached, wherever the collector has put them.
type root struct {
	thread uint64
	server *known.Server
}

// Discover looks at some JavaThreads. Call it within an attempt, as Find too.
func (c *Connections) Discover(threads []uint64) {
	const maxRoots = 512
	c.roots = nil
	met := map[uint64]bool{}
	for _, thread := range threads {
		for i := range known.Servers {
			r := root{thread, &known.Servers[i]}
			if tables := c.tablesOf(r); len(tables) > 0 && !met[tables[0].Address] && len(c.roots) < maxRoots {
				met[tables[0].Address], c.roots = true, append(c.roots, r)
			}
		}
	}
}

// IsLoop reports whether a JavaThread serves many connections at a time.
func (c *Connections) IsLoop(thread uint64) bool {
	return slices.ContainsFunc(c.roots, func(r root) bool { return r.thread == thread && r.server.Loop })
}

func (c *Connections) tablesOf(r root) (tables []hotspot.Object) {
	thread := c.Fields.Thread(r.thread)
	runnable := thread.Get(known.WorkerOfThread...)
	for _, path := range r.server.Selectors {
		start := runnable
		if rest, fromThread := strings.CutPrefix(path, "thread."); fromThread {
			start, path = thread, rest
		}
		tables = slices.AppendSeq(tables, start.All(path))
	}
	return tables
}

// Find returns the server that has a descriptor, or nil, and the request that is under way on it. The JavaThread is
// the one that last used the descriptor.
func (c *Connections) Find(fd int, user uint64) (*known.Server, Line) {
	onLoop := c.IsLoop(user)
	for _, r := range c.roots {
		if onLoop && r.thread != user {
			continue
		}
		for _, table := range c.tablesOf(r) {
			if connection := connectionIn(table, fd); connection.Address != 0 {
				return r.server, c.lineOn(connection, r.server)
			}
		}
	}
	return nil, Line{}
}

func connectionIn(table hotspot.Object, fd int) hotspot.Object {
	const longestProbe = 32
	values := table.Get(known.NettyTable.Values)
	if values.Length() == 0 {
		return table.LookupInt(fd).Get("attachment")
	}
	for i := range longestProbe {
		value := values.Element((fd + i) & (values.Length() - 1))
		if has, _ := value.Int(known.NettyTable.Descriptor...); has == int64(fd) || value.Address == 0 {
			return value
		}
	}
	return hotspot.Object{}
}

func (c *Connections) lineOn(connection hotspot.Object, server *known.Server) Line {
	owns := func() bool {
		return server.Owner == nil || connection.Get(server.Owner...).Address == connection.Address
	}
	if !owns() {
		return Line{}
	}
	line := LineOf(connection.Get(server.Request...))
	// A request object that is reused may have gone to another connection meanwhile.
	c.Fields.Refresh()
	if !owns() {
		return Line{}
	}
	return line
}
