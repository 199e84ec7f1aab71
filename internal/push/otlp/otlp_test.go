package otlp

import (
	"context"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	collectlogs "go.opentelemetry.io/proto/slim/otlp/collector/logs/v1"
	"google.golang.org/protobuf/proto"

	"jtop/internal/analysis/verdict"
	"jtop/internal/profile"
	"jtop/internal/testing/testjvm"
)

func TestEndpointsFollowTheSpecification(t *testing.T) {
	for _, c := range []struct{ to, variables, want string }{
		{"http://localhost:4318", "", "http://localhost:4318/v1/logs"},
		{"https://localhost/otlp/v1development/profiles", "ENDPOINT=http://localhost:1", "https://localhost/otlp/v1/logs"},
		{"grpcs://localhost:4317", "", "https://localhost:4317" + Logs.grpcPath},
		{"", "ENDPOINT=http://localhost/base/", "http://localhost/base/v1/logs"},
		{"", "ENDPOINT=http://localhost:1 LOGS_ENDPOINT=http://localhost:2/mine", "http://localhost:2/mine"},
		{"", "ENDPOINT=localhost:4317 PROTOCOL=grpc INSECURE=true", "http://localhost:4317" + Logs.grpcPath},
		{"", "ENDPOINT=http://localhost:4317 PROTOCOL=GRPC COMPRESSION=GZIP", "http://localhost:4317" + Logs.grpcPath},
		{"", "", "nowhere to send"},
		{"localhost:4318", "", "--to is no URL"},
		{"http://localhost", "PROTOCOL=http/json", "use http/protobuf or grpc"},
		{"http://localhost", "TIMEOUT=5s", "milliseconds"},
		{"http://localhost", "HEADERS=Authorization:hunter2", "NAME=VALUE"},
		{"http://localhost", "CERTIFICATE=/dev/null", "no certificate"},
	} {
		t.Run(c.to+" "+c.variables, func(t *testing.T) {
			for _, variable := range strings.Fields(c.variables) {
				name, value, _ := strings.Cut(variable, "=")
				t.Setenv(prefix+name, value)
			}
			client, err := NewClient(Logs, c.to)
			if err == nil && client.url.String() != c.want || err != nil && (!strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "hunter2")) {
				t.Errorf("got %+v, %v", client, err)
			}
		})
	}
}

func finding(title string) proto.Message {
	return EncodeFindings(Attributes{}, &profile.Recording{Start: time.Unix(1, 0)}, []verdict.Finding{{Title: title}, {Title: "\xff"}})
}

// runQueue sends to a server that answers each request with the next of the answers, and then accepts all.
func runQueue(t *testing.T, maxBytes int, titles []string, answers ...func(http.ResponseWriter)) (Counts, []string, []time.Time) {
	var mu sync.Mutex
	var got []string
	var times []time.Time
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		var request collectlogs.ExportLogsServiceRequest
		if body, _ := io.ReadAll(r.Body); proto.Unmarshal(body, &request) != nil || r.Header.Get("Api-Key") != "a b,c" {
			t.Errorf("got %q with %v", body, r.Header)
			return
		}
		got, times = append(got, request.ResourceLogs[0].ScopeLogs[0].LogRecords[0].Body.GetStringValue()), append(times, time.Now())
		if len(got) <= len(answers) {
			answers[len(got)-1](w)
		}
	}))
	defer server.Close()
	certificate := t.TempDir() + "/ca.pem"
	if err := os.WriteFile(certificate, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv(prefix+"CERTIFICATE", certificate)
	t.Setenv(prefix+"COMPRESSION", "none")
	t.Setenv(prefix+"HEADERS", " api-key = a%20b%2Cc ,")
	client, err := NewClient(Logs, server.URL)
	if err != nil {
		t.Fatal(err)
	}
	q := NewQueue(client, maxBytes, func(string) {})
	q.pause = time.Millisecond
	for _, title := range titles {
		if err := q.Add(finding(title), 2); err != nil {
			t.Fatal(err)
		}
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	go q.Run(ctx, nil)
	testjvm.Eventually(t, func() error {
		if counts := q.Counts(); counts.Waiting > 0 {
			return fmt.Errorf("%+v", counts)
		}
		return nil
	})
	return q.Counts(), got, times
}

func status(code int) func(http.ResponseWriter) {
	return func(w http.ResponseWriter) { w.WriteHeader(code) }
}

func TestRetriesOnlyWhatTheSpecificationAllows(t *testing.T) {
	throttle := func(w http.ResponseWriter) {
		w.Header().Set("Retry-After", "1")
		w.WriteHeader(http.StatusTooManyRequests)
	}
	half := func(w http.ResponseWriter) {
		answer, _ := proto.Marshal(&collectlogs.ExportLogsServiceResponse{PartialSuccess: &collectlogs.ExportLogsPartialSuccess{RejectedLogRecords: 1}})
		_, _ = w.Write(answer)
	}
	counts, got, times := runQueue(t, 1<<20, []string{"a", "b", "c", "d", "e"},
		status(503), throttle, status(502), status(200), status(400), status(500), half)
	if strings.Join(got, "") != "aaaabcde" || counts != (Counts{Sent: 5, Rejected: 5}) {
		t.Errorf("sent %q, and counted %+v", got, counts)
	}
	if times[2].Sub(times[1]) < time.Second {
		t.Errorf("tried again after %v, before the server allowed it", times[2].Sub(times[1]))
	}
}

func TestAnAnswerThatIsNotOTLPsIsARefusal(t *testing.T) {
	saying := func(page string) func(http.ResponseWriter) {
		return func(w http.ResponseWriter) { _, _ = io.WriteString(w, page) }
	}
	counts, _, _ := runQueue(t, 1<<20, []string{"a", "b", "c"}, saying("<!DOCTYPE html><p>Log in"), saying(`{"status":"ok"}`))
	if counts != (Counts{Sent: 2, Rejected: 4}) {
		t.Errorf("counted %+v", counts)
	}
}

func TestPlainGRPCUsesNoProxy(t *testing.T) {
	for to, want := range map[string]bool{"grpc://localhost": false, "grpcs://localhost": true, "http://localhost": true} {
		if client, err := NewClient(Logs, to); err != nil || (client.http.Transport.(*http.Transport).Proxy != nil) != want {
			t.Errorf("%s: %v", to, err)
		}
	}
}

func TestAFullQueueDropsTheOldestAndCountsThem(t *testing.T) {
	counts, got, _ := runQueue(t, 2*proto.Size(finding("a")), []string{"a", "b", "c", "d", "e"})
	if strings.Join(got, "") != "de" || counts != (Counts{Sent: 4, Dropped: 6}) {
		t.Errorf("sent %q, and counted %+v", got, counts)
	}
}

const askedToWait3s = "\x08\x08\x1a\x30\x0a\x28type.googleapis.com/google.rpc.RetryInfo\x12\x04\x0a\x02\x08\x03"

func TestGRPCExhaustionIsRetriedOnlyIfAsked(t *testing.T) {
	for details, want := range map[string]time.Duration{askedToWait3s: 3 * time.Second, "": 0} {
		trailer := http.Header{"Grpc-Status": {"8"}, "Grpc-Status-Details-Bin": {base64.StdEncoding.EncodeToString([]byte(details))}}
		if failed := grpcFailure(&http.Response{Trailer: trailer}); failed.after != want || failed.retry != (want > 0) {
			t.Errorf("with %q: %+v", details, failed)
		}
	}
}

func FuzzAnswers(f *testing.F) {
	f.Add([]byte(askedToWait3s))
	f.Add([]byte("\x01\x00\x00\x00\x02\x1f\x8b"))
	f.Fuzz(func(t *testing.T, answer []byte) {
		if delay, _ := retryDelay(answer); delay < 0 || len(grpcMessage(answer)) > max(len(answer), maxAnswerBytes) {
			t.Errorf("%q asks for %v", answer, delay)
		}
	})
}
