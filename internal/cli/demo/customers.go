package demo

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"sync"
	"time"
)

// sendCustomers makes requests to the shop's two ports until it is stopped. They come from outside the JVM, as real ones do.
func sendCustomers(pages, orders int) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var customers sync.WaitGroup
	for _, kind := range []struct {
		port  int
		path  string
		count int
		pause time.Duration
	}{
		{pages, "search", 2, 80 * time.Millisecond},
		{pages, "checkout", 4, 80 * time.Millisecond},
		{orders, "order", 20, 200 * time.Millisecond},
	} {
		for range kind.count {
			customers.Go(func() { visit(ctx, fmt.Sprintf("http://127.0.0.1:%d/%s", kind.port, kind.path), kind.pause) })
		}
	}
	return func() {
		cancel()
		customers.Wait()
	}
}

func visit(ctx context.Context, url string, pause time.Duration) {
	client := http.Client{Transport: &http.Transport{}}
	defer client.CloseIdleConnections()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	for err == nil {
		if response, err := client.Do(request); err == nil {
			_, _ = io.Copy(io.Discard, response.Body)
			response.Body.Close()
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause/2 + rand.N(pause)):
		}
	}
}
