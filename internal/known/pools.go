package known

// Pool says how to recognise a library's pool, and how to read it. Paths are as for an Executor. An entry without a
// Class only names the wait.
type Pool struct {
	Item    string   // what it lends: "a HikariCP connection"
	Borrow  []string // how the methods begin in which a thread waits for one
	Setting string   // the name of its limit
	Queue   bool     // it has room for what a consumer takes, and lends nothing

	Class string // of the pool, which is in a waiter's frames
	Name  []string
	// Borrowed is a count. Otherwise Entries lead to an array, in which State is 1 for what is borrowed.
	Borrowed, Idle []string
	Entries, State []string
	// Lease has the classes of what a borrower has in its frames. Outer leads from a part, such as a statement, to the
	// lease itself, and Entry from there to the entry. It is open while Leased is the entry's Lent.
	Lease, Outer, Entry []string
	Leased, Lent        []string
	// Statement leads from an entry to a JDBC statement that is still open.
	Statement []string
}

// Pools are the pools that jtop knows.
var Pools = []Pool{
	{
		Item: "a HikariCP connection", Setting: "maximumPoolSize",
		Borrow: []string{"com.zaxxer.hikari.util.ConcurrentBag.borrow"},
		Class:  "com.zaxxer.hikari.util.ConcurrentBag", Name: []string{"listener.poolName"},
		Entries: []string{"sharedList.array"}, State: []string{"state"},
		Lease: []string{"com.zaxxer.hikari.pool.ProxyConnection", "com.zaxxer.hikari.pool.ProxyStatement"},
		Outer: []string{"connection"}, Entry: []string{"poolEntry"}, Leased: []string{"delegate"}, Lent: []string{"connection"},
		Statement: []string{"openStatements.elementData.0"},
	},
	{
		Item: "an HttpClient connection", Setting: "setMaxPerRoute",
		Borrow: []string{"org.apache.http.pool.AbstractConnPool.getPoolEntryBlocking"},
		Class:  "org.apache.http.pool.AbstractConnPool", Borrowed: []string{"leased.map.size"},
	},
	{
		Item: "an object from a Commons Pool", Setting: "maxTotal",
		Borrow: []string{"org.apache.commons.pool2.impl.GenericObjectPool.borrowObject"},
		Class:  "org.apache.commons.pool2.impl.GenericObjectPool", Borrowed: []string{"allObjects.baseCount"}, Idle: []string{"idleObjects.count"},
	},
	{Item: "an HttpClient connection", Setting: "setMaxConnPerRoute", Borrow: []string{"org.apache.hc.core5.pool.", "org.apache.hc.client5.http.impl.classic.InternalExecRuntime.acquireEndpoint"}},
	{Item: "a Tomcat JDBC connection", Setting: "maxActive", Borrow: []string{"org.apache.tomcat.jdbc.pool.ConnectionPool.borrowConnection"}},
	{Item: "a c3p0 connection", Setting: "maxPoolSize", Borrow: []string{"com.mchange.v2.resourcepool.BasicResourcePool.awaitAvailable"}},
	{Item: "a Druid connection", Setting: "maxActive", Borrow: []string{"com.alibaba.druid.pool.DruidDataSource.getConnectionInternal"}},
	{Item: "an Agroal connection", Setting: "max-size", Borrow: []string{"io.agroal.pool.ConnectionPool.getConnection"}},
	{Item: "a MongoDB connection", Setting: "maxPoolSize", Borrow: []string{"com.mongodb.internal.connection.ConcurrentPool.get"}},
	{Item: "room in Kafka's send buffer", Setting: "buffer.memory", Queue: true, Borrow: []string{"org.apache.kafka.clients.producer.internals.BufferPool.allocate"}},
	{Item: "room in a Disruptor", Queue: true, Borrow: []string{"com.lmax.disruptor.MultiProducerSequencer.next", "com.lmax.disruptor.SingleProducerSequencer.next"}},
}

// PoolAt returns the pool for which a thread waits in a method, or nil.
func PoolAt(method string) *Pool {
	for i := range Pools {
		if HasAnyPrefix(method, Pools[i].Borrow) {
			return &Pools[i]
		}
	}
	return nil
}

// StatementText leads from the statements of PostgreSQL, MySQL and H2 to their SQL.
var StatementText = []string{"preparedQuery.query.nativeQuery.nativeSql", "query.originalSql", "command.sql"}

// Transaction says where a borrowed connection notes that it has statements to commit.
var Transaction = struct{ Class, Uncommitted string }{"com.zaxxer.hikari.pool.ProxyConnection", "isCommitStateDirty"}

var transactions = []string{
	"org.springframework.transaction.interceptor.TransactionAspectSupport.invokeWithinTransaction",
	"org.springframework.transaction.support.TransactionTemplate.execute",
}

// KeepsConnection reports whether a method keeps a connection outside the frames, for the calls below it.
func KeepsConnection(method string) bool { return HasAnyPrefix(method, transactions) }

var drivers = []string{
	"org.postgresql.", "com.mysql.", "org.mariadb.", "org.h2.", "oracle.jdbc.", "com.microsoft.sqlserver.", "com.ibm.db2.",
	"com.mongodb.", "redis.clients.",
}

// IsDatabaseDriver reports whether a method is of a database's client.
func IsDatabaseDriver(method string) bool { return HasAnyPrefix(method, drivers) }
