package hotspot

import (
	"encoding/binary"
	"errors"
	"slices"
	"strconv"
	"strings"
	"sync"

	"jtop/internal/known"
	"jtop/internal/profile"
)

// BranchSource returns a function that reads a method's branches. It remembers where it found the method.
func (vm *VM) BranchSource(wanted profile.Method) func() ([]profile.Branch, error) {
	var mutex sync.Mutex
	var addresses []uint64
	return func() ([]profile.Branch, error) {
		mutex.Lock()
		defer mutex.Unlock()
		code, err := vm.Code()
		if err == nil && addresses == nil {
			addresses, err = code.methodsNamed(wanted)
		}
		if err != nil {
			return nil, err
		}
		for _, address := range addresses {
			if m, err := code.Method(address); err != nil || m.Name != wanted.Name {
				addresses = nil // its class has been unloaded or redefined
			} else if branches, err := code.branches(address, m); !errors.Is(err, profile.ErrNoProfile) {
				return branches, err
			}
		}
		return nil, profile.ErrNoProfile
	}
}

// methodsNamed finds a method in each loaded class of its class's name, the newest first.
func (c *Code) methodsNamed(wanted profile.Method) (found []uint64, err error) {
	const maxMethods = 1 << 16
	o, err := c.vm.newObjects()
	if err != nil {
		return nil, err
	}
	need, r := c.vm.needs(), c.vm.reader()
	methods, class := need.field("InstanceKlass::_methods"), wanted.Name[:max(0, strings.LastIndexByte(wanted.Name, '.'))]
	if err := need.err(); err != nil {
		return nil, err
	}
	o.eachClass(r, func(address uint64, name string) {
		if len(name) < len(class) || known.JavaClassName(name) != class {
			return
		}
		array := r.get(address, methods)
		for slot := range slices.Chunk(r.bytes(array+8, 8*r.get(array, o.classLayout.arrayLength), 8*maxMethods), 8) {
			address := binary.LittleEndian.Uint64(slot)
			if m, err := c.Method(address); err == nil && m.Name == wanted.Name && m.Descriptor == wanted.Descriptor {
				found = append(found, address)
			}
		}
	})
	return found, r.err
}

func (c *Code) branches(address uint64, m *Method) ([]profile.Branch, error) {
	const maxCodeBytes, maxProfileBytes, mostPerBytecode = 1 << 16, 4 << 20, 64
	need, r := c.vm.needs(), c.vm.reader()
	methodData := r.get(address, need.field("Method::_method_data"))
	// JDK 27 no longer says where the records begin and end. They are the struct's last member.
	start, size := c.vm.structs.field("MethodData::_data[0]"), c.vm.structs.field("MethodData::_data_size")
	if !start.found {
		start.offset = need.sizeOf("MethodData") - cellBytes
	}
	if err := need.err(); err != nil {
		return nil, err
	}
	if methodData == 0 {
		return nil, profile.ErrNoProfile
	}
	code := r.bytes(m.Bytecodes.Start, m.Bytecodes.End-m.Bytecodes.Start, maxCodeBytes)
	length := uint64(len(code)) * mostPerBytecode
	if size.found {
		length = min(r.get(methodData, size), maxProfileBytes)
	}
	var records []byte
	for lenient, at := c.vm.reader(), methodData+start.offset; uint64(len(records)) < length && lenient.err == nil; {
		part := lenient.bytes(at, min(pageSize-at%pageSize, length-uint64(len(records))), pageSize)
		records, at = append(records, part...), at+uint64(len(part))
	}
	return parseBranches(records, code, m.Line), r.err
}

const cellBytes = 8

// parseBranches picks the records of branches out of a method's profile. The sizes of the other records depend on
// the JDK and its flags, so each cell is tried: one counts if it names such a bytecode, and its jumps agree with the code.
func parseBranches(records, code []byte, lineOf func(bci int32) int32) (branches []profile.Branch) {
	const tagIf, tagSwitch = 7, 8
	cell := func(i int) int32 { return int32(field{offset: uint64(i) * cellBytes, size: 4}.in(records)) }
	bciAt := func(i int) int32 { return int32(uint32(cell(i)) >> 16) }
	last := int32(0)
	for i := 0; i < len(records)/cellBytes; i++ {
		bci := bciAt(i)
		if bci <= last || int(bci) >= len(code) {
			continue
		}
		b, first := profile.Branch{At: profile.Line{Number: lineOf(bci), BCI: bci}}, 0
		switch byte(cell(i)) {
		case tagIf:
			b.Ways, first = waysOfIf(code, bci), i+1
		case tagSwitch:
			b.Ways, b.IsSwitch, first = waysOfSwitch(code, bci), true, i+2
			if int(cell(i+1)) != 2*len(b.Ways) {
				continue
			}
		}
		// Each jump has a count, and the distance to the record of the first profiled bytecode from its target on.
		agrees := b.Ways != nil
		for w := range b.Ways {
			way := &b.Ways[w]
			way.To.Number = lineOf(way.To.BCI)
			if !b.IsSwitch && w == 0 {
				way.Count = int64(uint32(cell(first + 2)))
				continue
			}
			distance := cell(first + 1)
			target := i + int(distance/cellBytes)
			leadsToACell := distance%cellBytes == 0 && target >= 0
			sameDirection := (way.To.BCI > bci) == (target > i)
			agrees = agrees && leadsToACell && sameDirection && (target > i || bciAt(target) >= way.To.BCI)
			way.Count = int64(uint32(cell(first)))
			if b.IsSwitch {
				first += 2
			}
		}
		if agrees {
			branches, last = append(branches, b), bci
			i = first - 1
			if !b.IsSwitch {
				i += 3
			}
		}
	}
	return branches
}

func waysOfIf(code []byte, bci int32) []profile.Way {
	const (
		ifEq      = 0x99
		ifACmpNe  = 0xa6
		ifNull    = 0xc6
		ifNonNull = 0xc7
		length    = 3
	)
	if op := code[bci]; int(bci)+length > len(code) || (op < ifEq || op > ifACmpNe) && op != ifNull && op != ifNonNull {
		return nil
	}
	jump := int32(int16(binary.BigEndian.Uint16(code[bci+1:])))
	return []profile.Way{{To: profile.Line{BCI: bci + length}}, {To: profile.Line{BCI: bci + jump}}}
}

func waysOfSwitch(code []byte, bci int32) []profile.Way {
	// The JVM rewrites a lookupswitch to one of its own opcodes, whose numbers differ between JDKs.
	const tableSwitch, lookupSwitch, firstOfJVM = 0xaa, 0xab, 0xcb
	op, operands := code[bci], code[min(len(code), int(bci)&^3+4):]
	if op != tableSwitch && op != lookupSwitch && op < firstOfJVM || len(operands) < 12 {
		return nil
	}
	word := func(i int) int { return int(int32(binary.BigEndian.Uint32(operands[4*i:]))) }
	cases, wordsEach, firstJump := word(1), 2, 3
	if op == tableSwitch {
		cases, wordsEach = word(2)-word(1)+1, 1
	}
	if cases < 1 || 4*(firstJump+(cases-1)*wordsEach+1) > len(operands) {
		return nil
	}
	ways := []profile.Way{{Case: "default", To: profile.Line{BCI: bci + int32(word(0))}}}
	for i := range cases {
		jump, value := firstJump+i*wordsEach, word(1)+i
		if op != tableSwitch {
			value = word(jump - 1)
		}
		ways = append(ways, profile.Way{Case: "case " + strconv.Itoa(value), To: profile.Line{BCI: bci + int32(word(jump))}})
	}
	return ways
}
