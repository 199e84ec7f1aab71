package profile

import (
	"errors"
	"fmt"
	"math"
	"reflect"
)

// Limits on a recording, which let its readers recurse and add without checks of their own.
const (
	// MaxDepth is the most frames in a stack.
	MaxDepth = 32768
	// MaxTotalWeight is the most that the counts of a text file or of a histogram add up to.
	MaxTotalWeight = math.MaxInt64 / 2
	// MaxSeconds is the longest history: ten years.
	MaxSeconds = 10 * 365 * 24 * 60 * 60
)

// Valid reports whether this version of jtop knows the origin.
func (o Origin) Valid() bool { return o <= Class }

// Valid reports whether this version of jtop knows the tier.
func (t Tier) Valid() bool { return t <= JNI }

// Validate checks a recording that came from a file. If it passes, every id is within its table and
// every value inside Reports and Vitals that has a method `Valid() bool` is valid.
func (r *Recording) Validate() error {
	for _, check := range []func() error{r.validateFrames, r.validateNodes, r.validateMoments, r.validateThreadHistory} {
		if err := check(); err != nil {
			return err
		}
	}
	return validateValue(reflect.ValueOf(&r.Reports))
}

func (t *Tables) validateFrames() error {
	for id, method := range t.Methods {
		if !method.Origin.Valid() {
			return fmt.Errorf("method %d has the unknown origin %d", id, method.Origin)
		}
	}
	for id, frame := range t.Frames {
		if int(frame.Method) >= len(t.Methods) || !frame.Tier.Valid() {
			return fmt.Errorf("frame %d has an unknown method or tier", id)
		}
	}
	return nil
}

func (t *Tables) validateNodes() error {
	if len(t.Nodes) == 0 || t.Nodes[EmptyStack] != (Node{}) {
		return errors.New("the tree of stacks has no root")
	}
	depths := make([]uint16, len(t.Nodes))
	for id := 1; id < len(t.Nodes); id++ {
		node := t.Nodes[id]
		if int(node.Parent) >= id || int(node.Frame) >= len(t.Frames) {
			return fmt.Errorf("stack %d has an unknown parent or frame", id)
		}
		depths[id] = depths[node.Parent] + 1
		if depths[id] > MaxDepth {
			return fmt.Errorf("a stack is deeper than the limit of %d frames", MaxDepth)
		}
	}
	return nil
}

func (r *Recording) validateMoments() error {
	end, weights := 0, Weights{}
	for i := range r.Moments {
		moment := &r.Moments[i]
		if moment.Second < end || moment.Seconds < 1 || moment.Seconds > MaxSeconds-moment.Second {
			return fmt.Errorf("moment %d is out of order", i)
		}
		end = moment.End()
		for _, row := range moment.Rows {
			if !r.knows(row.Key) {
				return fmt.Errorf("moment %d names an unknown stack, thread, event or state", i)
			}
			if !weights.Add(row.Event, row.Weight) {
				return fmt.Errorf("moment %d has a weight out of range", i)
			}
		}
		if err := validateValue(reflect.ValueOf(&moment.Vitals)); err != nil {
			return err
		}
	}
	return nil
}

func (r *Recording) validateThreadHistory() error {
	h, last := &r.ThreadHistory, int32(-1)
	for _, second := range h.Readings {
		if second <= last || second > MaxSeconds {
			return errors.New("the readings of threads are out of order")
		}
		last = second
	}
	for span := range h.AllSpans {
		if !r.knows(Key{Stack: span.Stack, Thread: span.Thread}) || int(span.Facts) >= len(h.Facts) {
			return errors.New("the history of threads names an unknown stack, thread or fact")
		}
	}
	return validateValue(reflect.ValueOf(h.Facts))
}

func (t *Tables) knows(key Key) bool {
	return int(key.Stack) < len(t.Nodes) && int(key.Thread) < len(t.Threads) && key.Event.Valid() && key.State.Valid()
}

type checked interface{ Valid() bool }

// validateValue walks by reflection, so that a new field of a report is checked without being listed.
func validateValue(value reflect.Value) error {
	if value.Kind() == reflect.Pointer {
		if value.IsNil() {
			return nil
		}
		value = value.Elem()
	}
	if err := validateParts(value); err != nil {
		return err
	}
	if value.CanAddr() {
		value = value.Addr()
	}
	if part, ok := value.Interface().(checked); ok && !part.Valid() {
		return fmt.Errorf("a report holds an invalid %s", reflect.Indirect(value).Type().Name())
	}
	return nil
}

func validateParts(value reflect.Value) (err error) {
	switch value.Kind() {
	case reflect.Struct:
		for i := 0; i < value.NumField() && err == nil; i++ {
			if field := value.Field(i); field.CanInterface() {
				err = validateValue(field)
			}
		}
	case reflect.Slice, reflect.Array:
		for i := 0; i < value.Len() && err == nil; i++ {
			err = validateElement(value.Index(i))
		}
	case reflect.Map:
		for entry := value.MapRange(); err == nil && entry.Next(); {
			err = errors.Join(validateValue(entry.Key()), validateElement(entry.Value()))
		}
	}
	return err
}

func validateElement(element reflect.Value) error {
	if element.Kind() == reflect.Pointer && element.IsNil() {
		return fmt.Errorf("a report lacks a %s", element.Type().Elem().Name())
	}
	return validateValue(element)
}
