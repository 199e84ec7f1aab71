package known

// Server says how to get from a server's threads to its connections, and from one of those to the request on it.
// Paths are as for an Executor, and * stands for each element of an array.
type Server struct {
	// Selectors lead from a thread's Runnable, or with the first step "thread" from the thread itself, to the tables
	// of connections by descriptor.
	Selectors []string
	// Loop is true if that thread also reads the requests, and so serves many at a time.
	Loop bool
	// General marks a library on which other servers are built too, so that a connection without a Request may have one.
	General bool
	// Request leads from a connection to what has the RequestLine. It is of another connection unless Owner leads back.
	Request, Owner []string
}

const nettyLoop = "thread.threadLocalMap.indexedVariables.*."

// Servers are Tomcat, Jetty, Undertow and Reactor Netty.
var Servers = []Server{
	{
		Selectors: []string{"selector.fdToKey"},
		Request:   []string{"socket.appReadBufHandler.request"}, Owner: []string{"socket.appReadBufHandler.wrapper"},
	},
	{
		Selectors: []string{"this$0._budget.leases.al.array.*.leasee._selectors.*._selector.fdToKey"},
		Request: []string{
			"_connection._httpChannel._request", "_connection._sslEndPoint._connection._httpChannel._request",
			"_connection._channel._request", "_connection._decryptedEndPoint._connection._channel._request",
		},
	},
	{
		Selectors: []string{"thread.selector.fdToKey"}, Loop: true,
		Request: []string{
			"readReadyHandler.channel.readListener.connection.current", "readReadyHandler.delegateHandler.channel.readListener.connection.current",
		},
	},
	{
		Selectors: []string{
			nettyLoop + "channels", nettyLoop + "ioHandler.registrations",
			nettyLoop + "unwrappedSelector.fdToKey", nettyLoop + "ioHandler.unwrappedSelector.fdToKey",
		},
		Loop: true, General: true,
		Request: []string{"attributes.*.value.nettyRequest", "handle.this$0.attributes.*.value.nettyRequest"},
	},
}

// NettyTable is Netty's map from descriptors to connections, which is an array with linear probing.
var NettyTable = struct {
	Values     string
	Descriptor []string // from a value
}{"values", []string{"socket.fd", "handle.this$0.socket.fd"}}

// RequestLine leads from any server's request to its parts.
var RequestLine = struct {
	// Classes are those by which a request is found among the objects in its thread's frames.
	Classes                  []string
	Method, Path, Attributes []string
}{
	Classes: []string{
		"org.apache.coyote.Request", "org.eclipse.jetty.server.internal.HttpChannelState$ChannelRequest", "org.eclipse.jetty.server.Request",
		"io.undertow.server.HttpServerExchange",
	},
	Method:     []string{"method", "methodMB.strValue", "methodMB.byteC", "_metaData._method", "_method", "requestMethod.string", "method.name.string"},
	Path:       []string{"uriMB.strValue", "uriMB.byteC", "_metaData._uri._path", "_uri._path", "requestURI", "uri"},
	Attributes: []string{"notes.1.attributes", "_map.value", "_attributes._map.value"},
}

// RouteAttribute is the attribute of a request in which Spring MVC keeps its route.
const RouteAttribute = "org.springframework.web.servlet.HandlerMapping.bestMatchingPattern"

// ByteChunk has the fields of the piece of a buffer that Tomcat keeps in place of a String.
var ByteChunk = struct{ Array, Start, End string }{"buff", "start", "end"}

// Client says where an object in a caller's frames has what it asks for: SQL, a whole URL, or a URL's parts.
type Client struct {
	Class    string
	SQL, URL []string
	// Parts leads to an object with the fields in URLParts.
	Parts []string
}

// Clients are the JDBC drivers of PostgreSQL, MySQL and H2, and the HTTP clients of the JDK, Apache and OkHttp.
var Clients = []Client{
	{Class: "org.postgresql.core.CachedQuery", SQL: []string{"query.nativeQuery.nativeSql"}},
	{Class: "org.postgresql.jdbc.PgPreparedStatement", SQL: StatementText},
	{Class: "com.mysql.cj.jdbc.ClientPreparedStatement", SQL: StatementText},
	{Class: "org.h2.command.CommandRemote", SQL: []string{"sql"}},
	{Class: "sun.net.www.protocol.http.HttpURLConnection", Parts: []string{"url"}},
	{Class: "java.net.http.HttpRequest", Parts: []string{"uri"}},
	{Class: "jdk.internal.net.http.MultiExchange", Parts: []string{"request.uri"}},
	{Class: "jdk.internal.net.http.common.MinimalFuture", Parts: []string{"cancelable.cancelable.referent.request.uri", "cancelable.request.uri"}},
	{Class: "org.apache.http.client.methods.HttpRequestWrapper", Parts: []string{"original.uri"}},
	{Class: "org.apache.hc.core5.http.message.BasicHttpRequest", Parts: []string{""}},
	{Class: "okhttp3.Request", URL: []string{"url.url"}},
	{Class: "okhttp3.internal.http.RealInterceptorChain", URL: []string{"request.url.url"}},
}

// URLParts are those of java.net.URL, java.net.URI and Apache's requests.
var URLParts = struct{ Scheme, Host, Port, Path []string }{
	Scheme: []string{"protocol", "scheme"}, Host: []string{"host", "authority.host.name"}, Port: []string{"port", "authority.host.port"}, Path: []string{"path"},
}

// TraceID says where a thread's locals have the id of its trace: in OpenTelemetry's context, or in a log's MDC.
var TraceID = struct {
	Locals          string
	InContext, Keys []string
}{
	Locals:    "threadLocals.table.*.value",
	InContext: []string{"entries.*.spanContext.traceId", "entries.*.context.traceId"},
	Keys:      []string{"traceId", "trace_id", "trace.id"},
}
