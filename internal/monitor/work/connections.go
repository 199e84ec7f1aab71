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
	loops  map[uint64]*known.Server // by JavaThread; nil for any other thread

	// These hold for an epoch.
	epoch  int
	tables map[root][]hotspot.Object
	found  map[int]connection // by descriptor
}

// root is a thread from which a server's selectors can be reached, wherever the collector has put them.
type root struct {
	thread uint64
	server *known.Server
}

// Discover looks at all JavaThreads. Call it within an attempt, as Find too.
func (c *Connections) Discover(threads []uint64) {
	const maxRoots = 512
	c.roots, c.found = nil, nil
	clear(c.loops)
	met := map[uint64]bool{}
	for _, thread := range threads {
		if r, table := c.rootAt(thread); table != 0 && !met[table] && len(c.roots) < maxRoots {
			met[table], c.roots = true, append(c.roots, r)
		}
	}
}

func (c *Connections) rootAt(thread uint64) (r root, firstTable uint64) {
	for i := range known.Servers {
		r = root{thread, &known.Servers[i]}
		if tables := c.tablesOf(r); len(tables) > 0 {
			return r, tables[0].Address
		}
	}
	return root{}, 0
}

// IsLoop reports whether a JavaThread serves many connections at a time. Loops start late, so it looks at any thread
// that it has not met, in an attempt of its own.
func (c *Connections) IsLoop(thread uint64) bool {
	const mostThreads = 1 << 14
	server, met := c.loops[thread]
	if met {
		return server != nil
	}
	var r root
	calm := c.Fields.Attempt(func() { r, _ = c.rootAt(thread) })
	if r.server != nil && r.server.Loop {
		server = r.server
	}
	if c.loops == nil || len(c.loops) >= mostThreads {
		c.loops = map[uint64]*known.Server{}
	}
	if calm {
		c.loops[thread] = server
	}
	return server != nil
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

// Socket is a descriptor with the port that tells one connection on it from the next, and the JavaThread that used it.
// A port of 0 is not remembered.
type Socket struct {
	FD   int
	Port uint16
	User uint64
}

type connection struct {
	hotspot.Object
	server *known.Server
	port   uint16
}

// Find returns the server that has a socket, or nil, and the request that is under way on it.
func (c *Connections) Find(socket Socket) (*known.Server, Line) {
	if c.found == nil || c.epoch != c.Fields.Epoch() {
		c.epoch, c.found, c.tables = c.Fields.Epoch(), map[int]connection{}, map[root][]hotspot.Object{}
	}
	found := c.found[socket.FD]
	if found.server == nil || found.port != socket.Port || socket.Port == 0 {
		found = c.search(socket)
		c.found[socket.FD] = found
	}
	if found.server == nil {
		return nil, Line{}
	}
	return found.server, c.lineOn(found.Object, found.server)
}

func (c *Connections) search(socket Socket) connection {
	roots := c.roots
	if loop := c.loops[socket.User]; loop != nil {
		roots = []root{{socket.User, loop}}
	}
	for _, r := range roots {
		if c.tables[r] == nil {
			c.tables[r] = c.tablesOf(r)
		}
		for _, table := range c.tables[r] {
			if object := connectionIn(table, socket.FD); object.Address != 0 {
				return connection{object, r.server, socket.Port}
			}
		}
	}
	return connection{}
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
	if server.Owner == nil || !line.Found() {
		return line
	}
	// A request object that is reused may have gone to another connection meanwhile.
	c.Fields.Refresh()
	if !owns() {
		return Line{}
	}
	return line
}
