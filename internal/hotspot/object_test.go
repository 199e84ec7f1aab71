package hotspot

import (
	"slices"
	"testing"

	"jtop/internal/testjvm"
)

func TestReadsObjects(t *testing.T) {
	testjvm.Each(t, 8, func(t *testing.T, jdk testjvm.JDK) {
		vm, _ := startVM(t, jdk, testjvm.Program{Main: "States"})
		o, err := vm.newObjects()
		if err != nil {
			t.Fatal(err)
		}
		list, _ := vm.ThreadList()
		addresses, _ := list.Addresses()
		r, f := vm.reader(), vm.structs.field("JavaThread::_threadObj")
		var names []string
		for _, thread := range list.Locate(addresses) {
			object := o.root(r, r.get(thread.Address, f), f.typeName == "OopHandle")
			names = append(names, o.string(r, o.member(r, object, "name")))
		}
		if r.err != nil || !slices.Contains(names, "注文-wörker-🚀") {
			t.Errorf("got %q, %v", names, r.err)
		}
	})
}
