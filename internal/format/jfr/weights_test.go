package jfr

import (
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"jtop/internal/analysis/verdict"
	"jtop/internal/profile"
	"jtop/internal/testing/testjvm"
)

func recordSkewed(t *testing.T, jdk testjvm.JDK, kind string) *profile.Recording {
	t.Helper()
	path := t.TempDir() + "/skewed.jfr"
	java := exec.CommandContext(t.Context(), jdk.Tool("java"), "-Xmx64m", "-cp", testjvm.Classes(t, jdk, "Skewed"), "Skewed", kind, path)
	if output, err := java.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	return open(t, path)
}

func weightOf(r *profile.Recording, event profile.Event, threads string) (weight float64) {
	query := r.Whole(event)
	query.Threads.Include = []string{threads}
	for _, row := range r.Rows(query) {
		weight += float64(row.Weight)
	}
	return weight
}

// JFR samples only threads that run or are in native code. Their samples must not hide the others.
func TestAHolderThatSleepsIsNotIdle(t *testing.T) {
	t.Parallel()
	for _, kind := range []string{"convoy", "busy-convoy"} {
		findings := verdict.Over(recordSkewed(t, testjvm.Newest(t), kind)).Findings
		// The counts are means, and a wait that has not ended has no event.
		waiters := regexp.MustCompile(`^([4-7] of [5-8]|All [4-7]) worker-`)
		if len(findings) == 0 || findings[0].Rule != "lock-contention" {
			t.Fatalf("%s: got %+v", kind, findings)
		}
		if !waiters.MatchString(findings[0].Title) || !strings.HasPrefix(findings[0].Site, "Skewed.sleepInLock(") {
			t.Errorf("%s: got %+v", kind, findings)
		}
	}
}

func TestThreadsInNativeCodeGetAllTheirTime(t *testing.T) {
	t.Parallel()
	r := recordSkewed(t, testjvm.Newest(t), "read")
	if share := weightOf(r, profile.Wall, "worker-*") / weightOf(r, profile.Wall, "*"); share < 0.9 || share > 0.99 {
		t.Errorf("20 of 21 threads have %.0f%% of the time", 100*share)
	}
}

func TestTheFirstAllocationSampleLeavesOutWhatCameBefore(t *testing.T) {
	t.Parallel()
	testjvm.Each(t, 17, func(t *testing.T, jdk testjvm.JDK) {
		if bytes := weightOf(recordSkewed(t, jdk, "allocate"), profile.Alloc, "main"); bytes < 70e6 || bytes > 150e6 {
			t.Errorf("100 MB and the start of the recording weigh %.0f MB", bytes/1e6)
		}
	})
}

func TestThrottledExceptionsAreScaledToTheirCount(t *testing.T) {
	t.Parallel()
	testjvm.Each(t, 25, func(t *testing.T, jdk testjvm.JDK) {
		if count := weightOf(recordSkewed(t, jdk, "throw"), profile.Exception, "*"); count < 0.8*90_000 || count > 1.2*90_000 {
			t.Errorf("90,000 exceptions count as %.0f", count)
		}
	})
}

func TestSamplesUnderOtherNamesAreReadAndTheRestAreNamed(t *testing.T) {
	t.Parallel()
	for _, kind := range []string{"datadog", "9"} {
		if r := recordSkewed(t, testjvm.Newest(t), kind); r.Status.Samples < 500 || !strings.Contains(r.Status.Problem, "left out: 500 of shop.Order.") {
			t.Errorf("%s: %+v", kind, r.Status)
		}
	}
}
