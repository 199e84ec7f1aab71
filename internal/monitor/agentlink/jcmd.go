package agentlink

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	"jtop/internal/text"
)

// Jcmd runs a diagnostic command through the attach socket. It loads no agent.
func (l *Link) Jcmd(ctx context.Context, line string) (string, error) {
	ctx, cancel, err := l.allowed(ctx)
	if err != nil {
		return "", err
	}
	defer cancel()
	return l.Target.Jcmd(ctx, line)
}

// Ask is Jcmd, and says every second what the JVM is doing. It begins with a harmless request, so that a JVM which
// takes none is not said to be at work, and is not left with a costly one to run later.
func (l *Link) Ask(ctx context.Context, progress func(string), line, doing string) (string, error) {
	ask := func(line, doing string) (string, error) {
		began := time.Now()
		defer EverySecond(func() { progress(fmt.Sprintf("%s for %d s", doing, int(time.Since(began).Seconds()))) })()
		return l.Jcmd(ctx, line)
	}
	if _, err := ask("VM.version", "waiting for the JVM"); err != nil {
		return "", err
	}
	return ask(line, doing)
}

// EverySecond reports on slow work until it is stopped.
func EverySecond(report func()) (stop func()) {
	ticker, done := time.NewTicker(time.Second), make(chan struct{})
	var reporter sync.WaitGroup
	reporter.Go(func() {
		for {
			select {
			case <-ticker.C:
				report()
			case <-done:
				return
			}
		}
	})
	return func() {
		close(done)
		reporter.Wait()
	}
}

// Refusal passes on what the JVM said in place of the expected answer.
func Refusal(what, answer string) error {
	return fmt.Errorf("the JVM %s, and said: %s", what, text.Fit(strings.Join(strings.Fields(answer), " "), 500))
}
