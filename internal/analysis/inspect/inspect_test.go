package inspect

import (
	"errors"
	"io"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// fakeHeap numbers its objects from 1.
type fakeHeap struct {
	objects  []*Object
	elements map[uint64][]Value
}

func (h *fakeHeap) Object(address uint64) (*Object, error) {
	if address == 0 || address > uint64(len(h.objects)) {
		return nil, errors.New("no object there")
	}
	return h.objects[address-1], nil
}

func (h *fakeHeap) Elements(address uint64, from, count int) ([]Value, error) {
	if from < 0 || from+count > len(h.elements[address]) {
		return nil, errors.New("out of bounds")
	}
	return slices.Clone(h.elements[address][from : from+count]), nil
}

func (h *fakeHeap) instance(class string, fields ...Field) Value {
	h.objects = append(h.objects, &Object{Classes: []string{class, "java.lang.Object"}, Fields: fields})
	return reference(uint64(len(h.objects)))
}

func (h *fakeHeap) array(class string, element byte, values ...Value) Value {
	h.objects = append(h.objects, &Object{Classes: []string{class}, Element: element, Length: len(values)})
	h.elements[uint64(len(h.objects))] = values
	return reference(uint64(len(h.objects)))
}

func (h *fakeHeap) text(s string) Value {
	var chars []Value
	for _, b := range []byte(s) {
		chars = append(chars, Value{'B', uint64(b)})
	}
	return h.instance("java.lang.String", Field{"value", h.array("byte[]", 'B', chars...)}, Field{"coder", Value{'B', 0}})
}

func shop() (*fakeHeap, uint64) {
	h := &fakeHeap{elements: map[uint64][]Value{}}
	items := h.array("java.lang.Object[]", 'L', h.text("tea"), h.text("--password"), h.text("hunter2"), reference(0))
	list := h.instance("java.util.ArrayList", Field{"elementData", items}, Field{"size", Value{'I', 3}})
	cart := h.instance("com.acme.Cart", Field{"items", list}, Field{"balance", Value{'I', 0xffffffff}},
		Field{"apiToken", h.text("hunter2")}, Field{"moved", reference(999)})
	self := h.objects[cart.Bits-1]
	self.Fields = append(self.Fields, Field{"self", cart})
	return h, cart.Bits
}

func show(t *testing.T, path string, limits Limits) string {
	t.Helper()
	heap, cart := shop()
	steps, err := SplitSteps(path)
	if err != nil {
		t.Fatal(err)
	}
	node, err := Read(heap, cart, steps[1:], limits)
	if err != nil {
		return err.Error()
	}
	var shown strings.Builder
	if err := node.WriteText(&shown, "it"); err != nil {
		t.Fatal(err)
	}
	return shown.String()
}

func TestAnObjectShowsItsValuesAndNoSecret(t *testing.T) {
	shown := show(t, "cart", Limits{Depth: 4, Width: 10})
	for _, want := range []string{`"tea"`, "balance = -1", "no object there"} {
		if !strings.Contains(shown, want) {
			t.Errorf("no %s in:\n%s", want, shown)
		}
	}
	if strings.Contains(shown, "hunter2") || strings.Count(shown, "balance") != 1 || strings.Contains(shown, "[3]") {
		t.Errorf("a secret, a cycle or spare room shows:\n%s", shown)
	}
}

func TestStepsLeadToOneValue(t *testing.T) {
	for path, want := range map[string]string{
		"cart.items[0]": `"tea"`, "cart.self.self.balance": "-1", "cart.apiToken": "***", "cart.items[2]": "***", "cart.absent": "absent",
	} {
		if shown := show(t, path, Limits{Depth: 1, Width: 10}); !strings.Contains(shown, want) || strings.Contains(shown, "hunter2") {
			t.Errorf("%s gives %q, want %s", path, shown, want)
		}
	}
}

func TestWidthBoundsACollection(t *testing.T) {
	if shown := show(t, "cart.items", Limits{Depth: 1, Width: 1}); !strings.Contains(shown, "tea") || strings.Contains(shown, "password") {
		t.Errorf("got:\n%s", shown)
	}
}

func TestAnyHeapCanBeRead(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		heap, cart := shop()
		anyValue := rapid.Custom(func(t *rapid.T) Value {
			return Value{rapid.SampledFrom([]byte("LIB")).Draw(t, "type"), rapid.SampledFrom([]uint64{0, 1, 2, 7, 8, cart, 1<<31 - 1, 1<<64 - 1}).Draw(t, "bits")}
		})
		for _, object := range heap.objects {
			for i := range object.Fields {
				if rapid.IntRange(0, 3).Draw(t, "damage") == 0 {
					object.Fields[i].Value = anyValue.Draw(t, "value")
				}
			}
		}
		node, err := Read(heap, cart, nil, Limits{Depth: MaxDepth, Width: 100})
		if err != nil || node.WriteText(io.Discard, "it") != nil {
			t.Fatalf("damage below an object hides all of it: %v", err)
		}
	})
}
