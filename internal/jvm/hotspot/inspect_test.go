package hotspot

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"

	"jtop/internal/analysis/inspect"
	"jtop/internal/testing/testjvm"
)

var inspectLimits = inspect.Limits{Depth: 3, Width: 50}

func readStatic(vm *VM, path string) (*inspect.Node, error) {
	source, _, err := vm.StaticSource(path)
	if err != nil {
		return nil, err
	}
	return source(nil, inspectLimits)
}

// shown returns what a read gave as text, an error too.
func shown(node *inspect.Node, err error) string {
	if err != nil {
		return err.Error()
	}
	var out strings.Builder
	_ = node.WriteText(&out, "it")
	return out.String()
}

const wantConfig = `it = Inspected$Config
  pool = Inspected$Pool
    size = 20
    waited = -5000000000
    load = 0.75
    ratio = NaN
    open = true
    mark = "é"
    small = -3
    name = "main"
    wide = "日本\x1b[2J"
    mode = SAFE
    boxed = 42
    served = 9
    log = "so far"
    sizes = int[3] {1, 2, 3}
    none = null
    self = Inspected$Pool (shown elsewhere)
    size#2 = 1
  kept = Inspected$Secrets
    url = "jdbc:postgresql://shop:****@db/orders"
    password = ****
    passphrase = ****
    privateKey = ****
    request = ****
    credentials = java.util.Arrays$ArrayList, size 1
      [0] = ****
    arguments = java.lang.String[2]
      [0] = "--password"
      [1] = ****
    settings = java.util.HashMap, size 1
      ["db.password"] = ****
    header = java.util.AbstractMap$SimpleEntry
      key = "Authorization"
      value = ****
  size = 1
`

func TestInspectAStoppedJVM(t *testing.T) {
	testjvm.Each(t, 8, func(t *testing.T, jdk testjvm.JDK) {
		vm, jvm := startVM(t, jdk, testjvm.Program{Main: "Inspected"})
		if err := syscall.Kill(jvm.PID, syscall.SIGSTOP); err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(wantConfig, shown(readStatic(vm, "Inspected.Config.INSTANCE"))); diff != "" {
			t.Errorf("(-want +got):\n%s", diff)
		}
		if got := shown(readStatic(vm, "Inspected.parsed")); strings.Contains(got, "hunter2") || !strings.Contains(got, `host = "db"`) {
			t.Errorf("a secret shows:\n%s", got)
		}
		for path, want := range map[string]string{
			"Inspected.parsed[4].v":                                  "it = ****\n",
			"Inspected$Config.INSTANCE.pool.self.sizes[2]":           "it = 3\n",
			"Inspected.Config.inherited":                             "it = 7\n",
			"Inspected.maps[0][2]":                                   "it = \"two\"\n",
			"Inspected.modes[SAFE]":                                  "it = java.util.RegularEnumSet, size 2\n  [0] = FAST\n  [1] = OFF\n",
			"Inspected.crowded[81604378643]":                         "it = 19\n",
			"java.lang.Integer.MIN_VALUE":                            "it = -2147483648\n",
			"Inspected.Config.INSTANCE.kept.password.value":          "it = ****\n",
			"Inspected.Config.INSTANCE.kept.arguments[1]":            "it = ****\n",
			`Inspected.Config.INSTANCE.kept.settings["db.password"]`: "it = ****\n",
			"Inspected.Config.INSTANCE.pool.none.x":                  "INSTANCE.pool.none: it is null, so it has no x",
			"Inspected.Config.INSTANCE.pol":                          `INSTANCE: Inspected$Config has no field "pol": it has pool, kept, size`,
			"Inspected.lists[0][2]":                                  "lists[0]: it has 2 elements, so there is no [2]",
			"com.acme.Missing.X":                                     "com.acme.Missing.X does not begin with a class",
			"Entry.x":                                                "Entry could be ",
			"Inspected..x":                                           `"Inspected..x" is not a path`,
		} {
			if got := shown(readStatic(vm, path)); !strings.HasPrefix(got, want) {
				t.Errorf("%s gives %q, want %q", path, got, want)
			}
		}
		if err := checkCollections(vm); err != nil {
			t.Error(err)
		}

		waiter := threadNamed(t, vm, "waiter")
		if got := shown(vm.LockSource("Inspected$Gate", []int64{waiter})(nil, inspectLimits)); got != "it = Inspected$Gate\n  passed = 3\n" {
			t.Errorf("the lock is %q", got)
		}
		if got := shown(vm.ThreadSource(waiter)([]string{"name"}, inspectLimits)); got != "it = \"waiter\"\n" {
			t.Errorf("the thread's name is %q", got)
		}
	})
}

func threadNamed(t *testing.T, vm *VM, name string) int64 {
	threads, err := vm.NewThreadReader()
	if err != nil {
		t.Fatal(err)
	}
	addresses, _ := threads.Addresses()
	for _, address := range addresses {
		if thread, _ := threads.Read(address, Thread{}); thread.Name == name {
			return thread.ID
		}
	}
	t.Fatalf("no thread is named %s", name)
	return 0
}

var errWarned = errors.New("the answer has a warning")

func checkCollections(vm *VM) error {
	for path, want := range map[string][]string{"Inspected.lists": {"1", "2"}, "Inspected.maps": {`[1]"one"`, `[2]"two"`}} {
		all, err := readStatic(vm, path)
		if err != nil {
			return err
		}
		if all.Warning != "" {
			return errWarned
		}
		for _, c := range all.Children {
			var got []string
			for _, child := range c.Children {
				got = append(got, child.Summary())
				if child.Key != nil {
					got[len(got)-1] = child.Name() + child.Summary()
				}
			}
			slices.Sort(got)
			if c.Size != 2 || !slices.Equal(got, want) || len(all.Children) < 10 {
				return fmt.Errorf("one of %d in %s is wrong: %s", len(all.Children), path, shown(c, nil))
			}
		}
	}
	return nil
}

func TestInspectWhileObjectsMove(t *testing.T) {
	testjvm.EachCollector(t, func(t *testing.T, jdk testjvm.JDK, flags []string) {
		vm, _ := startVM(t, jdk, testjvm.Program{Main: "Inspected", Flags: append(flags, "-Xmx256m"), Args: []string{"collect"}})
		clean := 0
		testjvm.Eventually(t, func() error {
			if err := checkCollections(vm); err == nil {
				clean++
			} else if !errors.Is(err, errWarned) {
				t.Fatal(err)
			}
			if clean < 3 {
				return errWarned
			}
			return nil
		})
	})
}
