package work

import (
	"cmp"
	"net"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"jtop/internal/jvm/hotspot"
	"jtop/internal/known"
	"jtop/internal/secret"
)

// StatementAmong returns the SQL or URL that the innermost of a caller's objects asks for, without its values.
func StatementAmong(objects []hotspot.Object) string {
	for _, object := range objects {
		for i := range known.Clients {
			if client := &known.Clients[i]; object.Is(client.Class) {
				if statement := statementOf(object, client); statement != "" {
					return statement
				}
			}
		}
	}
	return ""
}

func statementOf(object hotspot.Object, client *known.Client) string {
	if sql := textAt(object, client.SQL...); sql != "" {
		return secret.Statement(sql)
	}
	target, err := url.Parse(textAt(object, client.URL...))
	if parts := object.Get(client.Parts...); parts.Address != 0 {
		fields := &known.URLParts
		target = &url.URL{Scheme: textAt(parts, fields.Scheme...), Host: textAt(parts, fields.Host...), Path: textAt(parts, fields.Path...)}
		if port, _ := parts.Int(fields.Port...); port > 0 {
			target.Host = net.JoinHostPort(target.Host, strconv.FormatInt(port, 10))
		}
	}
	if err != nil || target.Host == "" {
		return ""
	}
	return cmp.Or(target.Scheme, "http") + "://" + target.Host + secret.Path(target.Path)
}

// Statement is for a request that the JVM itself has sent.
func (l Line) Statement() string { return l.method + " " + secret.Path(l.path) }

var traceID = regexp.MustCompile(`^([0-9a-f]{16}){1,2}$`)

// TraceOf returns the id of the trace that a java.lang.Thread is in, or "".
func TraceOf(thread hotspot.Object) string {
	for local := range thread.All(known.TraceID.Locals) {
		id := textAt(local, known.TraceID.InContext...)
		for _, key := range known.TraceID.Keys {
			id = cmp.Or(id, local.Lookup(key).Text())
		}
		if traceID.MatchString(id) && strings.Trim(id, "0") != "" {
			return id
		}
	}
	return ""
}
