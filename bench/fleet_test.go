package bench

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"jtop/internal/jvm/proc"
	"jtop/internal/testing/testjvm"
)

// BenchmarkFleet measures `jtop push --all` on 20 JVMs that each work a little, once it has settled.
func BenchmarkFleet(b *testing.B) {
	const jvms, settle, window = 20, 45 * time.Second, 60 * time.Second
	var requests atomic.Int64
	sink := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		requests.Add(1)
	}))
	defer sink.Close()
	jdk := testjvm.Newest(b)
	// In a PID namespace of its own, jtop finds these JVMs alone. It has the capabilities and timer slack of the systemd unit.
	script := fmt.Sprintf(`for i in $(seq %d); do sleep 600 | "$1" -Xmx32m -cp "$2" Shifts 40 >/dev/null & done; sleep 5
		echo 4000000 >/proc/self/timerslack_ns
		exec setpriv --bounding-set=-all,+bpf,+perfmon,+sys_ptrace,+dac_read_search,+checkpoint_restore,+syslog "$3" push --all --to "$4"`, jvms)
	shell := exec.Command("unshare", "--pid", "--fork", "--kill-child", "--mount-proc", "sh", "-c", script, "sh",
		jdk.Tool("java"), testjvm.Classes(b, jdk, "Shifts"), testjvm.Jtop(b), sink.URL)
	var said strings.Builder
	shell.Stderr = &said
	check(b, shell.Start())
	defer shell.Process.Kill() //nolint:errcheck // only if the benchmark has failed
	time.Sleep(settle)
	children, err := exec.Command("pgrep", "-P", fmt.Sprint(shell.Process.Pid)).Output()
	check(b, err)
	jtop := &proc.Process{}
	_, err = fmt.Sscan(string(children), &jtop.PID)
	check(b, err)
	before, _ := jtop.CPUTime()
	requests.Store(0)
	time.Sleep(window)
	after, _ := jtop.CPUTime()
	resident, err := jtop.Resident()
	check(b, err)
	check(b, shell.Process.Kill())
	_ = shell.Wait()
	if followed := strings.Count(said.String(), "following"); followed != jvms {
		b.Fatalf("followed %d JVMs:\n%s", followed, &said)
	}
	b.ReportMetric(100*(after-before).Seconds()/window.Seconds(), "%core")
	b.ReportMetric(float64(resident.Total())/1e6, "RSS-MB")
	b.ReportMetric(float64(requests.Load()), "requests")
}
