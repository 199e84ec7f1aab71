package otlp

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	collectlogs "go.opentelemetry.io/proto/slim/otlp/collector/logs/v1"
	"google.golang.org/genproto/googleapis/rpc/errdetails"
	rpc "google.golang.org/genproto/googleapis/rpc/status"
	"google.golang.org/protobuf/proto"
)

const (
	maxAnswerBytes  = 4 << 20
	grpcHeaderBytes = 5
)

// Client sends one signal to one endpoint. A call of gRPC without streams is one HTTP/2 request, so one client
// serves both, and jtop is spared a large library.
type Client struct {
	signal     Signal
	url        *url.URL
	grpc, gzip bool
	timeout    time.Duration
	headers    http.Header
	http       *http.Client
}

// String names the endpoint, without a password.
func (c *Client) String() string { return c.url.Host }

// failure is a request that was not accepted.
type failure struct {
	error
	retry bool
	after time.Duration // the pause that the server has asked for, if any
}

// partial is what a server has refused of a request that it accepted. It must not be sent again.
type partial struct {
	rejected int64
	message  string
}

// zippers are reused, as each takes a megabyte.
var zippers = sync.Pool{New: func() any {
	zipper, _ := gzip.NewWriterLevel(nil, gzip.BestSpeed) // fails only for a bad level
	return zipper
}}

// encode returns the body of a request.
func (c *Client) encode(request proto.Message) ([]byte, error) {
	body, err := proto.Marshal(request)
	var compressed byte
	if c.gzip {
		var packed bytes.Buffer
		zipper := zippers.Get().(*gzip.Writer)
		zipper.Reset(&packed)
		_, _ = zipper.Write(body) // a buffer does not fail
		zipper.Close()
		zippers.Put(zipper)
		body, compressed = packed.Bytes(), 1
	}
	if c.grpc {
		body = slices.Concat(binary.BigEndian.AppendUint32([]byte{compressed}, uint32(len(body))), body)
	}
	return body, err
}

func (c *Client) send(ctx context.Context, body []byte) (partial, *failure) {
	ctx, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.url.String(), bytes.NewReader(body))
	if err != nil {
		return partial{}, &failure{error: err}
	}
	request.Header = c.headers.Clone()
	request.Header.Set("User-Agent", "jtop")
	contentType, encoding := "application/x-protobuf", "Content-Encoding"
	if c.grpc {
		contentType, encoding = "application/grpc", "Grpc-Encoding"
		request.Header.Set("Te", "trailers")
	}
	request.Header.Set("Content-Type", contentType)
	if c.gzip {
		request.Header.Set(encoding, "gzip")
	}
	response, err := c.http.Do(request)
	if err != nil {
		return partial{}, &failure{error: errors.Unwrap(err), retry: true} // without the URL, which may hold a secret
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(io.LimitReader(response.Body, maxAnswerBytes))
	switch {
	case response.StatusCode/100 != 2:
		return partial{}, c.httpFailure(response, answer)
	case c.grpc && err != nil:
		return partial{}, &failure{error: err, retry: true}
	case c.grpc:
		if failed := grpcFailure(response); failed != nil {
			return partial{}, failed
		}
		answer = grpcMessage(answer)
	}
	// The answers of all signals have this shape.
	var accepted collectlogs.ExportLogsServiceResponse
	if kind := response.Header.Get("Content-Type"); strings.HasPrefix(kind, "text/html") || proto.Unmarshal(answer, &accepted) != nil {
		return partial{}, &failure{error: fmt.Errorf("the answer is %.50q and not OTLP's: check the port and the path", kind)}
	}
	refused := accepted.GetPartialSuccess()
	return partial{refused.GetRejectedLogRecords(), fmt.Sprintf("%.300s", refused.GetErrorMessage())}, nil
}

func (c *Client) httpFailure(response *http.Response, answer []byte) *failure {
	var explained rpc.Status
	if response.Header.Get("Content-Type") == "application/x-protobuf" && proto.Unmarshal(answer, &explained) == nil {
		answer = []byte(explained.GetMessage())
	}
	failed := &failure{error: fmt.Errorf("%s: %.200s", response.Status, bytes.TrimSpace(answer))}
	switch response.StatusCode {
	case http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		failed.retry = true
	case http.StatusNotFound:
		failed.error = fmt.Errorf("%w: it needs a pipeline for %v", failed.error, c.signal)
	}
	if seconds, err := strconv.ParseUint(response.Header.Get("Retry-After"), 10, 31); err == nil {
		failed.after = time.Duration(seconds) * time.Second
	} else if date, err := http.ParseTime(response.Header.Get("Retry-After")); err == nil {
		failed.after = time.Until(date)
	}
	return failed
}

// grpcFailure returns nil for success.
func grpcFailure(response *http.Response) *failure {
	const resourceExhausted = 8
	// Cancelled, deadline exceeded, aborted, out of range, unavailable and data loss.
	retryable := []int{1, 4, 10, 11, 14, 15}
	// An answer with no message has its trailers among the headers.
	trailer := func(name string) string { return response.Trailer.Get(name) + response.Header.Get(name) }
	code, err := strconv.Atoi(trailer("Grpc-Status"))
	if err != nil {
		return &failure{error: errors.New("the answer is not gRPC's: try http://")}
	}
	if code == 0 {
		return nil
	}
	message, _ := url.PathUnescape(trailer("Grpc-Message"))
	details, _ := base64.RawStdEncoding.DecodeString(strings.TrimRight(trailer("Grpc-Status-Details-Bin"), "="))
	after, asked := retryDelay(details)
	return &failure{
		error: fmt.Errorf("gRPC status %d: %.200s", code, message), after: after,
		retry: slices.Contains(retryable, code) || code == resourceExhausted && asked,
	}
}

func grpcMessage(framed []byte) []byte {
	if len(framed) < grpcHeaderBytes {
		return nil
	}
	message := framed[grpcHeaderBytes:]
	if unzipper, err := gzip.NewReader(bytes.NewReader(message)); framed[0] == 1 && err == nil {
		message, _ = io.ReadAll(io.LimitReader(unzipper, maxAnswerBytes))
	}
	return message
}

// retryDelay finds a RetryInfo among the details of an encoded Status.
func retryDelay(encoded []byte) (delay time.Duration, found bool) {
	var failed rpc.Status
	if proto.Unmarshal(encoded, &failed) != nil {
		return 0, false
	}
	for _, detail := range failed.GetDetails() {
		var info errdetails.RetryInfo
		if detail.UnmarshalTo(&info) == nil {
			return max(info.GetRetryDelay().AsDuration(), 0), true
		}
	}
	return 0, false
}
