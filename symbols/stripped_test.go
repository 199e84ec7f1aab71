package symbols

import (
	"bufio"
	"bytes"
	"encoding/hex"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"jtop/internal/jvm/proc"
)

// No test may reach a server that the user's environment names.
func TestMain(m *testing.M) {
	os.Unsetenv("DEBUGINFOD_URLS")
	os.Exit(m.Run())
}

// start runs a program until the test ends, and returns the first line that it prints.
func start(t *testing.T, program string, environment ...string) (*proc.Process, string) {
	t.Helper()
	cmd := exec.Command(program)
	cmd.Env = environment
	input, _ := cmd.StdinPipe()
	output, _ := cmd.StdoutPipe()
	must(t, cmd.Start())
	t.Cleanup(func() {
		input.Close()
		_ = cmd.Wait()
	})
	lines := bufio.NewScanner(output)
	lines.Scan()
	process, err := proc.Open(cmd.Process.Pid)
	must(t, err)
	t.Cleanup(func() { process.Close() })
	return process, lines.Text()
}

// bareProcess has no debug files, whatever the machine has.
type bareProcess struct{ Process }

// picksSource prints where some functions begin. The last is the one in which a long copy does its work, which it
// finds by letting that copy fault.
const picksSource = `
#define _GNU_SOURCE
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#include <unwind.h>
static void report(int signal, siginfo_t *info, void *context) {
	mcontext_t *registers = &((ucontext_t *)context)->uc_mcontext;
#ifdef __x86_64__
	char *pc = (char *)registers->gregs[REG_RIP];
#else
	char *pc = (char *)registers->pc;
#endif
	printf("%p %p %p %p %p %p %p\n", memcpy, memset, strlen, memcmp, strchr, strstr, _Unwind_FindEnclosingFunction(pc + 1));
	fflush(stdout);
	_exit(getchar());
}
int main(void) {
	volatile size_t size = 1 << 18;
	char *memory = mmap(0, 2 * size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	mprotect(memory + size / 2, 1, PROT_NONE);
	sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = report, .sa_flags = SA_SIGINFO}, 0);
	return !memcpy(memory, memory + size, size) + *memory;
}
`

func TestNamesTheFunctionsThatGlibcPicks(t *testing.T) {
	names := []string{"memcpy", "memset", "strlen", "memcmp", "strchr", "strstr", "memcpy"}
	program := filepath.Join(t.TempDir(), "picks")
	compile(t, picksSource, "-fPIE", "-pie", "-U_FORTIFY_SOURCE", "-o", program)
	for _, tunables := range []string{"", "glibc.cpu.hwcaps=-ERMS", "glibc.cpu.hwcaps=-AVX512VL,-AVX2,-AVX_Fast_Unaligned_Load,-ERMS"} {
		process, line := start(t, program, "GLIBC_TUNABLES="+tunables)
		libraries := NewLibraries(bareProcess{process})
		defer libraries.Close()
		for i, addresses := 0, strings.NewReader(line); i < len(names); i++ {
			var pc uint64
			_, err := fmt.Fscan(addresses, &pc)
			must(t, err)
			if got := libraries.At(pc).Method(pc+4, pc).Name; got != names[i] {
				t.Errorf("with %q, %s is called %s", tunables, names[i], got)
			}
		}
	}
}

// strippedHost runs a process whose library was stripped and then changed by a script, in the library's folder.
// That has the debug file as "saved". The function names the library's hidden function.
func strippedHost(t *testing.T, linkFlag, script string) (process *proc.Process, library string, name func(*Libraries) string) {
	library = filepath.Join(t.TempDir(), "libshop.so")
	compile(t, librarySource, "-shared", "-fPIC", "-Wl,"+linkFlag, "-o", library)
	compile(t, strings.Replace(librarySource, "x * 3", "x * 5", 1), "-shared", "-fPIC", "-Wl,"+linkFlag, "-o", library+".other")
	compile(t, hostSource, library, "-o", library+".host")
	hidden := addressesIn(t, library)["_ZN4shop4Cart5totalEi"]
	shell := exec.Command("sh", "-ec", "objcopy --only-keep-debug libshop.so saved; strip libshop.so; "+script)
	shell.Dir = filepath.Dir(library)
	if output, err := shell.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	process, _ = start(t, library+".host")
	pc := baseOf(t, process, library) + hidden
	return process, library, func(libraries *Libraries) string {
		defer libraries.Close()
		return libraries.At(pc).Method(pc+1, pc).Name
	}
}

const hiddenName = "shop::Cart::total"

// rootedAt is a process with a folder for its root.
type rootedAt struct {
	Process
	root string
}

func (p rootedAt) OpenInRoot(path string) (*os.File, error) { return os.Open(p.root + path) }

func TestFindsDebugFiles(t *testing.T) {
	const link = "cp saved shop.debug; objcopy --add-gnu-debuglink=shop.debug libshop.so; "
	const byID = `id=$(readelf -n saved | sed -n 's|.*Build ID: \(..\)|\1/|p'); mkdir -p usr/lib/debug/.build-id/${id%/*}; `
	for name, test := range map[string]struct {
		flag, script  string
		rooted, found bool
	}{
		"none":                     {"--build-id", "", false, false},
		"by link":                  {"--build-id", link, false, true},
		"by link, in .debug":       {"--build-id", link + "mkdir .debug; mv shop.debug .debug", false, true},
		"by link and checksum":     {"--build-id=none", link, false, true},
		"another build":            {"--build-id", link + "cp libshop.so.other shop.debug", false, false},
		"another checksum":         {"--build-id=none", link + "cp libshop.so.other shop.debug", false, false},
		"a pipe in its place":      {"--build-id", link + "rm shop.debug; mkfifo shop.debug", false, false},
		"by build id":              {"--build-id", byID + "cp saved usr/lib/debug/.build-id/$id.debug", true, true},
		"in the library, as an xz": {"--build-id", "xz saved; objcopy --add-section .gnu_debugdata=saved.xz libshop.so", false, true},
	} {
		process, library, nameHidden := strippedHost(t, test.flag, test.script)
		target := Process(process)
		if test.rooted {
			target = rootedAt{process, filepath.Dir(library)}
		}
		if got := nameHidden(NewLibraries(target)); (got == hiddenName) != test.found || !test.found && !strings.HasPrefix(got, "libshop.so+0x") {
			t.Errorf("%s: got %s", name, got)
		}
	}
}

func TestDamagedDebugDataIsSafe(t *testing.T) {
	_, library, _ := strippedHost(t, "--build-id", "xz saved; objcopy --add-section .gnu_debugdata=saved.xz libshop.so")
	intact, err := os.ReadFile(library)
	must(t, err)
	packed, err := os.ReadFile(filepath.Join(filepath.Dir(library), "saved.xz"))
	must(t, err)
	random, at := rand.New(rand.NewPCG(1, 2)), bytes.Index(intact, packed)
	for range 100 {
		file := bytes.Clone(intact)
		file[at+random.IntN(len(file)-at)] = byte(random.Uint32())
		if inner := unpackDebugData(readELF(bytes.NewReader(file))); inner != nil && inner.symtab() < 0 {
			t.Fatal("a file without symbols was taken")
		}
	}
}

func TestDebuginfod(t *testing.T) {
	process, library, nameHidden := strippedHost(t, "--build-id", "")
	image, err := proc.ReadImage(process, baseOf(t, process, library))
	must(t, err)
	var asked atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		asked.Add(1)
		switch kind, found := strings.CutSuffix(r.URL.Path, "/buildid/"+hex.EncodeToString(image.BuildID())+"/debuginfo"); {
		case found && kind == "/good":
			http.ServeFile(w, r, filepath.Join(filepath.Dir(library), "saved"))
		case found && kind == "/wrong":
			http.ServeFile(w, r, library+".other")
		case kind == "/silent":
			<-r.Context().Done()
		default:
			http.NotFound(w, r)
		}
	}))
	defer server.Close()
	t.Setenv("DEBUGINFOD_CACHE_PATH", t.TempDir())
	for _, step := range []struct {
		servers  string
		found    bool
		requests int32
	}{{"", false, 0}, {"URL/wrong URL/none", false, 2}, {"URL/none URL/good/", true, 2}, {"URL/none", true, 0}, {"", false, 0}} {
		t.Setenv("DEBUGINFOD_URLS", strings.ReplaceAll(step.servers, "URL", server.URL))
		libraries := NewLibraries(process)
		if libraries.debuginfod != nil {
			libraries.debuginfod.patience = downloadTimeout
		}
		if got, requests := nameHidden(libraries), asked.Swap(0); (got == hiddenName) != step.found || requests != step.requests {
			t.Errorf("%q: got %s after %d requests", step.servers, got, requests)
		}
	}
	t.Setenv("DEBUGINFOD_CACHE_PATH", t.TempDir())
	t.Setenv("DEBUGINFOD_URLS", server.URL+"/silent")
	if got := nameHidden(NewLibraries(process)); got == hiddenName {
		t.Errorf("a silent server gave %s", got)
	}
}
