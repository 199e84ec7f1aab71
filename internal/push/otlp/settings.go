// Package otlp sends profiles and findings by the OpenTelemetry protocol, over HTTP or gRPC.
package otlp

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"strings"
	"time"
)

// Signal is a kind of data, with the ways to send it.
type Signal struct {
	name     string // as in the names of variables
	httpPath string
	grpcPath string
}

// The signals.
var (
	Profiles = Signal{"PROFILES", "/v1development/profiles", "/opentelemetry.proto.collector.profiles.v1development.ProfilesService/Export"}
	Logs     = Signal{"LOGS", "/v1/logs", "/opentelemetry.proto.collector.logs.v1.LogsService/Export"}
)

func (s Signal) String() string { return strings.ToLower(s.name) }

// ErrNoEndpoint means that neither a flag nor a variable names one. There is no default.
var ErrNoEndpoint = errors.New("there is nowhere to send to")

const prefix = "OTEL_EXPORTER_OTLP_"

// variable returns the signal's own variable if that is set, and otherwise the general one.
func (s Signal) variable(name string) (fullName, value string) {
	if own := prefix + s.name + "_" + name; os.Getenv(own) != "" {
		return own, strings.TrimSpace(os.Getenv(own))
	}
	return prefix + name, strings.TrimSpace(os.Getenv(prefix + name))
}

// NewClient reads the standard variables. A URL given in to overrules their endpoints.
func NewClient(signal Signal, to string) (*Client, error) {
	c := &Client{signal: signal, timeout: 10 * time.Second, headers: http.Header{}}
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, Protocols: new(http.Protocols), IdleConnTimeout: 90 * time.Second}
	transport.HTTP2 = &http.HTTP2Config{SendPingTimeout: 15 * time.Second} // or a dead connection is used for ever
	// A redirect would take the headers, which hold credentials, to another place.
	c.http = &http.Client{Transport: transport, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	var tlsErr error
	transport.TLSClientConfig, tlsErr = signal.tls()
	if err := cmp.Or(c.setEndpoint(to), c.setOptions(), tlsErr); err != nil {
		return nil, err
	}
	if c.grpc && c.url.Scheme == "http" {
		transport.Proxy = nil // HTTP_PROXY is for HTTP/1, which cannot carry gRPC
	}
	transport.Protocols.SetHTTP1(!c.grpc)
	transport.Protocols.SetHTTP2(true)
	transport.Protocols.SetUnencryptedHTTP2(c.grpc)
	return c, nil
}

func (c *Client) setEndpoint(to string) (err error) {
	source, endpoint := c.signal.variable("ENDPOINT")
	if to != "" {
		source, endpoint = "--to", to
	}
	if endpoint == "" {
		return fmt.Errorf("%w: add --to http://HOST:4318 or grpc://HOST:4317, or set %s", ErrNoEndpoint, source)
	}
	name, protocol := c.signal.variable("PROTOCOL")
	protocol = strings.ToLower(protocol)
	c.grpc = protocol == "grpc"
	if !c.grpc && protocol != "" && protocol != "http/protobuf" {
		return fmt.Errorf("%s=%s is not supported: use http/protobuf or grpc", name, protocol)
	}
	if c.grpc && !strings.Contains(endpoint, "://") {
		_, insecure := c.signal.variable("INSECURE")
		endpoint = map[bool]string{true: "grpc://", false: "grpcs://"}[strings.EqualFold(insecure, "true")] + endpoint
	}
	c.url, err = url.Parse(endpoint)
	schemes := map[string]string{"http": "http", "https": "https", "grpc": "http", "grpcs": "https"}
	if err != nil || schemes[c.url.Scheme] == "" || c.url.Hostname() == "" {
		return fmt.Errorf("%s is no URL of a collector: write http://HOST:4318, https://HOST, grpc://HOST:4317 or grpcs://HOST", source)
	}
	c.grpc, c.url.Scheme = c.grpc || strings.HasPrefix(c.url.Scheme, "grpc"), schemes[c.url.Scheme]
	switch {
	case c.grpc:
		c.url.Path = c.signal.grpcPath
	case source != prefix+c.signal.name+"_ENDPOINT": // which is used as it is
		c.url.Path = strings.TrimSuffix(strings.TrimSuffix(c.url.Path, "/"), Profiles.httpPath) + c.signal.httpPath
	}
	return nil
}

func (c *Client) setOptions() error {
	if name, value := c.signal.variable("TIMEOUT"); value != "" {
		milliseconds, err := strconv.ParseUint(value, 10, 31)
		if err != nil {
			return fmt.Errorf("%s=%s is no number of milliseconds", name, value)
		}
		c.timeout = cmp.Or(time.Duration(milliseconds)*time.Millisecond, time.Hour) // 0 means no limit
	}
	name, compression := c.signal.variable("COMPRESSION")
	compression = strings.ToLower(compression)
	c.gzip = compression != "none"
	if c.gzip && compression != "" && compression != "gzip" {
		return fmt.Errorf("%s=%s is not supported: use gzip or none", name, compression)
	}
	name, list := c.signal.variable("HEADERS")
	headers, err := ParsePairs(name, list)
	for key, value := range headers {
		c.headers.Set(key, value)
	}
	return err
}

// ParsePairs reads a variable's list such as a=1,b=two%20words. Its error does not quote it, as it may be a secret.
func ParsePairs(name, list string) (map[string]string, error) {
	pairs := map[string]string{}
	for pair := range strings.SplitSeq(list, ",") {
		if strings.TrimSpace(pair) == "" {
			continue
		}
		key, escaped, found := strings.Cut(pair, "=")
		value, err := url.PathUnescape(strings.TrimSpace(escaped))
		key = strings.TrimSpace(key)
		if !found || err != nil || key == "" || strings.ContainsAny(key, " :") || strings.ContainsAny(key+value, "\r\n") {
			return nil, fmt.Errorf("%s is no list of pairs: write NAME=VALUE,NAME=VALUE, with %%2C for a comma in a value", name)
		}
		pairs[key] = value
	}
	return pairs, nil
}

func (s Signal) tls() (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if name, path := s.variable("CERTIFICATE"); path != "" {
		authorities, err := os.ReadFile(path)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM(authorities) {
			return nil, fmt.Errorf("%s: %s holds no certificate in PEM form", name, path)
		}
	}
	certificateName, certificate := s.variable("CLIENT_CERTIFICATE")
	if keyName, key := s.variable("CLIENT_KEY"); certificate+key != "" {
		pair, err := tls.LoadX509KeyPair(certificate, key)
		if err != nil {
			return nil, fmt.Errorf("%s and %s: %w", certificateName, keyName, err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}
