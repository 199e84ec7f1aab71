package threads

import (
	"slices"
	"testing"
	"time"
)

func TestOneSampleDoesNotStandForASecondOfQueueing(t *testing.T) {
	const ms = time.Millisecond
	if got, want := spread(time.Second, []placed{{7, 5 * ms}}), []placed{{7, 100 * ms}, {0, 900 * ms}}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	if got, want := spread(400*ms, []placed{{7, 75 * ms}, {8, 25 * ms}}), []placed{{7, 300 * ms}, {8, 100 * ms}, {0, 0}}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
