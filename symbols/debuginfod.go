package symbols

import (
	"cmp"
	"context"
	"encoding/hex"
	"errors"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"
)

const (
	maxDownloadBytes = 2 << 30
	maxDownloads     = 32
	downloadTimeout  = 10 * time.Minute
	// downloadPatience is how long, for all libraries together, the naming of samples waits for a server.
	downloadPatience = time.Second
)

// debuginfod fetches debug files from the servers in DEBUGINFOD_URLS, into the cache that gdb and perf use too.
type debuginfod struct {
	servers  []string
	cache    string
	patience time.Duration // that is left
	begun    int

	life    context.Context
	stop    context.CancelFunc
	running sync.WaitGroup
}

// newDebuginfod returns nil unless the user has named a server.
func newDebuginfod() *debuginfod {
	servers := strings.Fields(os.Getenv("DEBUGINFOD_URLS"))
	folder, err := os.UserCacheDir()
	cache := os.Getenv("DEBUGINFOD_CACHE_PATH")
	if len(servers) == 0 || cache == "" && err != nil {
		return nil
	}
	d := &debuginfod{servers: servers, cache: cmp.Or(cache, filepath.Join(folder, "debuginfod_client")), patience: downloadPatience}
	d.life, d.stop = context.WithCancel(context.Background())
	return d
}

func (d *debuginfod) close() {
	if d != nil {
		d.stop()
		d.running.Wait()
	}
}

// download is the fetching of one library's debug file.
type download struct {
	done  chan struct{}
	taken bool
}

// downloaded returns the library's debug file once, when it has arrived. The first call asks for it.
func (l *Library) downloaded() *elfFile {
	d := l.owner.debuginfod
	if d == nil || l.download != nil && l.download.taken {
		return nil
	}
	id := l.Image().BuildID()
	if id == nil || l.download == nil && d.begun >= maxDownloads {
		return nil
	}
	path := filepath.Join(d.cache, hex.EncodeToString(id), "debuginfo")
	if l.download == nil {
		done := make(chan struct{})
		l.download, l.nameless = &download{done: done}, map[uint64]bool{}
		if file := openDebugFile(os.Open, path, withID(id)); file != nil {
			l.download.taken = true
			return file
		}
		d.begun++
		d.running.Go(func() {
			defer close(done)
			d.fetch(id, path)
		})
		d.await(done)
	}
	select {
	case <-l.download.done:
		l.download.taken = true
		return openDebugFile(os.Open, path, withID(id))
	default:
		return nil
	}
}

func (d *debuginfod) await(done <-chan struct{}) {
	began := time.Now()
	select {
	case <-done:
	case <-time.After(d.patience):
	}
	d.patience -= time.Since(began)
}

func (d *debuginfod) fetch(id []byte, path string) {
	for _, server := range d.servers {
		if d.fetchFrom(server, id, path) == nil {
			return
		}
	}
}

func (d *debuginfod) fetchFrom(server string, id []byte, path string) error {
	ctx, cancel := context.WithTimeout(d.life, downloadTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, strings.TrimRight(server, "/")+"/buildid/"+hex.EncodeToString(id)+"/debuginfo", nil)
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return errors.New(response.Status)
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	draft, err := os.CreateTemp(filepath.Dir(path), "debuginfo.*")
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	defer draft.Close()
	size, err := io.Copy(draft, io.LimitReader(response.Body, maxDownloadBytes))
	if err != nil {
		return err
	}
	if size == maxDownloadBytes || !withID(id)(readELF(draft)) {
		return errors.New("not the file that was asked for")
	}
	return os.Rename(draft.Name(), path)
}
