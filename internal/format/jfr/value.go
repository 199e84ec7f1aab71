package jfr

import (
	"encoding/binary"
	"errors"
	"iter"
	"math"
	"math/bits"
	"strings"
	"unicode/utf16"
)

const (
	maxNesting   = 16
	maxNameBytes = 4096
	// effortPerByte bounds the work on a chunk, in which small events can point at large constants again and again.
	effortPerByte = 64
)

var (
	errMalformed = errors.New("a record does not match its description")
	errTooCostly = errors.New("its records repeat each other without end")
)

// The encodings of a string.
const (
	stringNull = iota
	stringEmpty
	stringPooled
	stringUTF8
	stringChars
	stringLatin1
)

// decoder reads the values of one chunk. It keeps the first error, after which all is empty.
type decoder struct {
	effort int64 // that may yet be spent
	err    error
}

func (d *decoder) fail(err error) []byte {
	if d.err == nil {
		d.err = err
	}
	return nil
}

func (d *decoder) spend(effort int) bool {
	d.effort -= int64(effort)
	if d.effort < 0 {
		d.fail(errTooCostly)
	}
	return d.err == nil
}

// varint reads seven bits a byte, but eight from the ninth.
func (d *decoder) varint(data []byte) (number int64, rest []byte) {
	for i, b := range data {
		if i == 8 {
			return number | int64(b)<<56, data[9:]
		}
		number |= int64(b&0x7f) << (7 * i)
		if b < 0x80 {
			return number, data[i+1:]
		}
	}
	return 0, d.fail(errMalformed)
}

// skipVarints looks at eight bytes at a time, as most of a file is the numbers of stack frames.
func (d *decoder) skipVarints(data []byte, count int) []byte {
	for count > 0 && d.err == nil {
		var ends uint64 // a bit in each byte that ends a number
		if len(data) >= 8 {
			ends = ^binary.LittleEndian.Uint64(data) & 0x8080808080808080
		}
		if ends == 0 {
			_, data = d.varint(data)
			count--
			continue
		}
		found := bits.OnesCount64(ends)
		if found <= count {
			data, count = data[bits.Len64(ends)/8:], count-found
			continue
		}
		for range count - 1 {
			ends &= ends - 1
		}
		return data[bits.TrailingZeros64(ends)/8+1:]
	}
	return data
}

// count reads the number of items that follow, each of which takes a byte at least.
func (d *decoder) count(data []byte) (count int, rest []byte) {
	number, rest := d.varint(data)
	if number < 0 || number > int64(len(rest)) {
		return 0, d.fail(errMalformed)
	}
	return int(number), rest
}

func (d *decoder) drop(data []byte, size int) []byte {
	if size > len(data) {
		return d.fail(errMalformed)
	}
	return data[size:]
}

func (d *decoder) skipField(f *field, data []byte, depth int) []byte {
	count := 1
	if f.array {
		count, data = d.count(data)
	}
	if numbers := count * len(f.class.fields); !f.pooled && f.class.flat && numbers > 0 && d.spend(numbers) {
		return d.skipVarints(data, numbers)
	}
	for ; count > 0 && d.spend(1); count-- {
		if f.pooled || f.class.kind == integer {
			_, data = d.varint(data)
		} else {
			data = d.skip(f.class, data, depth)
		}
	}
	return data
}

func (d *decoder) skip(c *class, data []byte, depth int) []byte {
	switch c.kind {
	case integer:
		_, data = d.varint(data)
	case oneByte:
		data = d.drop(data, 1)
	case float:
		data = d.drop(data, 4)
	case double:
		data = d.drop(data, 8)
	case characters:
		data = d.skipString(data)
	default:
		if depth > maxNesting || !d.spend(len(c.fields)) {
			return d.fail(errMalformed)
		}
		if c.flat {
			return d.skipVarints(data, len(c.fields))
		}
		for i := range c.fields {
			data = d.skipField(&c.fields[i], data, depth+1)
		}
	}
	return data
}

func (d *decoder) skipString(data []byte) []byte {
	rest := d.drop(data, 1)
	if d.err != nil {
		return nil
	}
	var count int
	switch data[0] {
	case stringNull, stringEmpty:
	case stringPooled:
		_, rest = d.varint(rest)
	case stringUTF8, stringLatin1:
		count, rest = d.count(rest)
		rest = rest[count:]
	case stringChars:
		for count, rest = d.count(rest); count > 0 && d.spend(1); count-- {
			_, rest = d.varint(rest)
		}
	default:
		return d.fail(errMalformed)
	}
	return rest
}

// string decodes at most so many bytes or characters of a string that is not pooled.
func (d *decoder) string(data []byte, limit int) string {
	if len(data) == 0 || data[0] < stringUTF8 {
		return ""
	}
	count, rest := d.count(data[1:])
	count = min(count, limit)
	if !d.spend(count / 4) {
		return ""
	}
	if data[0] == stringUTF8 {
		return strings.ToValidUTF8(string(rest[:count]), "\ufffd")
	}
	units := make([]uint16, count)
	for i := range units {
		if data[0] == stringLatin1 {
			units[i] = uint16(rest[i])
			continue
		}
		var unit int64
		unit, rest = d.varint(rest)
		units[i] = uint16(unit)
	}
	return string(utf16.Decode(units))
}

// value is an event, a constant or a part of one, still encoded. Its zero value stands for all that is missing,
// since every JDK and profiler has its own set of fields.
type value struct {
	*decoder
	class  *class
	data   []byte // from the value's start; it may go on past its end
	pooled bool   // data holds a key
}

func (v value) present() bool { return v.class != nil && v.err == nil }

// key returns a pooled value's key, by which what was made of it can be remembered.
func (v value) key() (key int64, pooled bool) {
	if v.pooled {
		key, _ = v.varint(v.data)
	}
	return key, v.pooled
}

func (v value) resolved() value {
	if !v.present() {
		return value{}
	}
	if key, pooled := v.key(); pooled {
		v.data, v.pooled = v.class.pool[key], false
		if v.data == nil {
			return value{}
		}
	}
	return v
}

func (v value) find(name string) (*field, value) {
	v = v.resolved()
	if !v.present() || !v.spend(len(v.class.fields)/8) {
		return nil, value{}
	}
	for i := range v.class.fields {
		if f := &v.class.fields[i]; f.name == name {
			for j := range i {
				v.data = v.skipField(&v.class.fields[j], v.data, 0)
			}
			return f, value{v.decoder, f.class, v.data, f.pooled}
		}
	}
	return nil, value{}
}

// get returns a field that is not an array.
func (v value) get(name string) value {
	if f, found := v.find(name); f != nil && !f.array {
		return found
	}
	return value{}
}

// each yields the elements of a field that is an array. Their data ends with them.
func (v value) each(name string) iter.Seq[value] {
	return func(yield func(value) bool) {
		f, element := v.find(name)
		if f == nil || !f.array {
			return
		}
		one := field{class: f.class, pooled: f.pooled}
		for count, rest := v.count(element.data); count > 0; count-- {
			after := v.skipField(&one, rest, 0)
			element.data, rest = rest[:len(rest)-len(after)], after
			if v.err != nil || !yield(element) {
				return
			}
		}
	}
}

func (v value) int() (number int64) {
	v = v.resolved()
	switch {
	case !v.present() || len(v.data) == 0:
	case v.class.kind == oneByte:
		number = int64(v.data[0])
	case v.class.kind == integer:
		number, _ = v.varint(v.data)
		if v.class.name == "int" {
			number = int64(int32(number))
		}
	}
	return number
}

// amount reads a size or a count. JFR marks one that it does not know by a negative number.
func (v value) amount() int64 {
	const largest = 1 << 56 // so that a few can be added without care
	return min(max(v.int(), 0), largest)
}

// share reads a float from 0 to 1.
func (v value) share() float64 {
	v = v.resolved()
	if v.present() && v.class.kind == float && len(v.data) >= 4 {
		if share := math.Float32frombits(binary.BigEndian.Uint32(v.data)); share > 0 {
			return min(float64(share), 1)
		}
	}
	return 0
}

func (v value) text() string { return v.longText(maxNameBytes) }

// longText reads a string, or a type that only wraps one, such as a symbol or a thread's state.
func (v value) longText(limit int) string {
	for range maxNesting {
		v = v.resolved()
		switch {
		case !v.present():
			return ""
		case v.class.kind == structure && len(v.class.fields) == 1:
			v = v.get(v.class.fields[0].name)
		case v.class.kind != characters:
			return ""
		case len(v.data) > 0 && v.data[0] == stringPooled:
			v.data, v.pooled = v.data[1:], true
		default:
			return v.string(v.data, limit)
		}
	}
	return ""
}

// memo remembers what was made of a chunk's constants.
type memo[T any] map[int64]T

func (m memo[T]) of(v value, build func(value) T) T {
	key, pooled := v.key()
	made, known := m[key]
	if !known || !pooled {
		made = build(v.resolved())
		if pooled {
			m[key] = made
		}
	}
	return made
}
