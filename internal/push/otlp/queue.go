package otlp

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	"google.golang.org/protobuf/proto"
)

const (
	firstPause, longestPause = time.Second, 30 * time.Second
	// longestAskedPause keeps a server from ending the sending for good.
	longestAskedPause = 10 * time.Minute
)

// Counts say what has become of the items, which are profiles or log records.
type Counts struct {
	Sent     int64
	Rejected int64 // by the server
	Dropped  int64 // for lack of room in the queue
	Waiting  int64
}

// Queue sends requests in order, and keeps them through an outage. Its methods are safe for concurrent use.
type Queue struct {
	client   *Client
	maxBytes int
	warn     func(string)
	pause    time.Duration // the first between two attempts
	added    chan struct{}

	mu       sync.Mutex
	requests []request
	bytes    int
	counts   Counts
	warned   string
}

type request struct {
	body  []byte
	items int64
}

// NewQueue returns a queue that holds so many bytes of encoded requests. It tells warn of each new kind of trouble.
func NewQueue(client *Client, maxBytes int, warn func(string)) *Queue {
	return &Queue{client: client, maxBytes: maxBytes, warn: warn, pause: firstPause, added: make(chan struct{}, 1)}
}

// Add never waits. If the queue is full, its oldest requests go.
func (q *Queue) Add(message proto.Message, items int) error {
	body, err := q.client.encode(message)
	if err != nil {
		return err
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	q.requests, q.bytes, q.counts.Waiting = append(q.requests, request{body, int64(items)}), q.bytes+len(body), q.counts.Waiting+int64(items)
	for q.bytes > q.maxBytes {
		if q.counts.Dropped == 0 {
			q.warn(fmt.Sprintf("the queue of %v is full, so the oldest are dropped", q.client.signal))
		}
		dropped := q.takeOldest()
		q.counts.Waiting, q.counts.Dropped = q.counts.Waiting-dropped.items, q.counts.Dropped+dropped.items
	}
	select {
	case q.added <- struct{}{}:
	default:
	}
	return nil
}

func (q *Queue) takeOldest() (oldest request) {
	oldest, q.requests[0], q.requests = q.requests[0], request{}, q.requests[1:]
	q.bytes -= len(oldest.body)
	return oldest
}

// Counts returns the totals so far.
func (q *Queue) Counts() Counts {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.counts
}

// Run sends until closing is closed, and then makes one more attempt at what waits. The context ends it at once.
func (q *Queue) Run(ctx context.Context, closing <-chan struct{}) {
	for last, pause := false, q.pause; !last && ctx.Err() == nil; {
		wake := q.added
		var retry <-chan time.Time
		if failed := q.sendAll(ctx); failed != nil {
			// Chance keeps a whole fleet from coming back at once.
			wait := max(pause/2+rand.N(pause), min(failed.after, longestAskedPause))
			wake, retry, pause = nil, time.After(wait), min(2*pause, longestPause)
			if failed.after > 0 { // the server wants no request before then, a last one neither
				select {
				case <-retry:
					continue
				case <-ctx.Done():
					return
				}
			}
		} else {
			pause = q.pause
		}
		select {
		case <-wake:
		case <-retry:
		case <-ctx.Done():
		case <-closing:
			last = true
			_ = q.sendAll(ctx) // what is left stays counted as waiting
		}
	}
}

// sendAll stops at a failure that may pass, and returns it.
func (q *Queue) sendAll(ctx context.Context) *failure {
	for {
		next, found := q.next()
		if !found {
			return nil
		}
		refused, failed := q.client.send(ctx, next.body)
		q.settle(next, refused, failed)
		if failed != nil && failed.retry {
			return failed
		}
	}
}

func (q *Queue) next() (next request, found bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(q.requests) == 0 {
		return next, false
	}
	return q.takeOldest(), true
}

func (q *Queue) settle(sent request, refused partial, failed *failure) {
	q.mu.Lock()
	defer q.mu.Unlock()
	var trouble string
	rejected := min(max(refused.rejected, 0), sent.items)
	switch {
	case failed != nil && failed.retry:
		q.requests, q.bytes = append([]request{sent}, q.requests...), q.bytes+len(sent.body)
		q.note(fmt.Sprintf("cannot send %v to %v, so jtop keeps them and tries again", q.client.signal, q.client), failed.Error())
		return
	case failed != nil:
		rejected, trouble = sent.items, failed.Error()
	case rejected > 0 || refused.message != "":
		trouble = fmt.Sprintf("%d of %d: %s", rejected, sent.items, refused.message)
	}
	q.counts.Waiting, q.counts.Sent, q.counts.Rejected = q.counts.Waiting-sent.items, q.counts.Sent+sent.items-rejected, q.counts.Rejected+rejected
	if trouble != "" {
		q.note(fmt.Sprintf("%v has refused %v", q.client, q.client.signal), trouble)
	} else if q.warned != "" {
		q.warned = ""
		q.warn(fmt.Sprintf("%v takes %v again", q.client, q.client.signal))
	}
}

// note warns once for as long as the same thing goes wrong.
func (q *Queue) note(what, why string) {
	if what != q.warned {
		q.warned = what
		q.warn(what + ": " + why)
	}
}
