package hotspot

import (
	"math"
	"testing"

	"jtop/internal/testing/testjvm"
)

func TestFindsClassesByNameAndReadsTheirStatics(t *testing.T) {
	testjvm.Each(t, 8, func(t *testing.T, jdk testjvm.JDK) {
		vm, _ := startVM(t, jdk, testjvm.Program{Main: "States", Args: []string{"1"}})
		o, err := vm.newObjects()
		if err != nil {
			t.Fatal(err)
		}
		r := vm.reader()
		found := o.classesNamed(r, "States", "java/lang/Runnable", "java/lang/Integer", "java/io/File", "no/such/Class")
		if len(found) != 4 || r.err != nil {
			t.Fatalf("found %v (%v)", found, r.err)
		}
		if least := o.static(r, found["java/lang/Integer"][0], "MIN_VALUE"); int64(least) != math.MinInt32 {
			t.Errorf("Integer.MIN_VALUE is %d", int64(least))
		}
		if separator := o.string(r, o.staticReference(r, found["java/io/File"][0], "separator")); separator != "/" {
			t.Errorf("File.separator is %q", separator)
		}
		inherited := o.static(r, o.classNamed(r, "java/lang/ref/Finalizer$FinalizerThread"), "MAX_PRIORITY")
		if inherited != 10 || r.err != nil {
			t.Errorf("the inherited MAX_PRIORITY is %d (%v)", inherited, r.err)
		}
		o.static(r, found["States"][0], "noSuchField")
		if r.err == nil {
			t.Error("read a field that does not exist")
		}
	})
}

func TestTheListOfClassesIsWholeWhileMoreAreLoaded(t *testing.T) {
	for range 5 {
		// It loads hundreds of classes just after it says that it is ready.
		vm, jvm := startVM(t, testjvm.Newest(t), testjvm.Program{Main: "Keeper", Args: []string{"10"}, Flags: []string{"-Xshare:off", "-Xint"}})
		for most, round := 0, 0; round < 30; round++ {
			heap, err := vm.NewLiveHeap(func(string) bool { return false })
			if err != nil {
				t.Fatal(err)
			}
			if len(heap.classes) < most {
				t.Fatalf("%d classes after %d", len(heap.classes), most)
			}
			most = len(heap.classes)
		}
		jvm.Kill()
	}
}
