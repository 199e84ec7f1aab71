package hotspot

import (
	"slices"
	"sort"

	"jtop/internal/profile"
)

// Limits on an nmethod's debug info. C2 stops inlining at 15 levels, or 100 for method handles.
const (
	maxPCRecords  = 1 << 20
	maxInlining   = 256
	maxScopeBytes = 15 // of the three varints that jtop reads
)

type nmethodLayout struct {
	method, id, level, originalPC, oopMaps, oopMapCount field
	deoptHandler, deoptMHHandler                        place
	stubs, exceptionHandler                             field
	// From JDK 26 the handler is a call and then a jump back to it, and a frame returns to the jump.
	deoptCallsFirst bool
	// JDK 23 moved the debug info out of the code cache, and JDK 25 the metadata.
	immutable, mutable    field
	data                  field // in between, the metadata's offset counts from here
	records, recordsEnd   field
	metadata, metadataEnd field
	scopes                place
	recordBytes           uint64
	recordPC, recordScope field
}

func (n *needs) nmethodLayout() nmethodLayout {
	l := nmethodLayout{
		method:           n.field("nmethod::_method"),
		id:               n.field("nmethod::_compile_id"),
		level:            n.field("nmethod::_comp_level"),
		originalPC:       n.field("nmethod::_orig_pc_offset"),
		stubs:            n.field("nmethod::_stub_offset"),
		exceptionHandler: n.field("nmethod::_exception_offset"),
		oopMaps:          n.field("CodeBlob::_oop_maps"),
		oopMapCount:      n.field("ImmutableOopMapSet::_count", "OopMapSet::_om_count"),
		deoptHandler: n.place([]string{"nmethod::_deopt_handler_begin"},
			"nmethod::_deopt_handler_entry_offset", "nmethod::_deopt_handler_offset", "nmethod::_deoptimize_offset"),
		deoptCallsFirst: n.structs.field("nmethod::_deopt_handler_entry_offset").found,
		immutable:       n.structs.field("nmethod::_immutable_data"),
		mutable:         n.structs.field("CodeBlob::_mutable_data"),
		records:         n.field("nmethod::_scopes_pcs_offset"),
		scopes:          n.place([]string{"nmethod::_scopes_data_begin"}, "nmethod::_scopes_data_offset"),
		recordBytes:     n.sizeOf("PcDesc"),
		recordPC:        n.field("PcDesc::_pc_offset"),
		recordScope:     n.field("PcDesc::_scope_decode_offset"),
	}
	// A JDK without the second handler uses the first for method-handle calls too.
	optional := needs{structs: n.structs}
	l.deoptMHHandler = optional.place([]string{"nmethod::_deopt_mh_handler_begin"},
		"nmethod::_deopt_mh_handler_offset", "nmethod::_deoptimize_mh_offset")
	if optional.err() != nil {
		l.deoptMHHandler = l.deoptHandler
	}
	if l.immutable.found {
		l.recordsEnd = l.scopes.field
	} else {
		l.recordsEnd = n.field("nmethod::_dependencies_offset")
	}
	if l.mutable.found {
		l.metadata, l.metadataEnd = n.field("CodeBlob::_relocation_size"), n.field("CodeBlob::_mutable_data_size")
	} else {
		l.metadata = n.field("nmethod::_metadata_offset")
	}
	if l.immutable.found && !l.mutable.found {
		l.data, l.metadataEnd = n.field("CodeBlob::_data_offset"), n.field("CodeBlob::_size")
	}
	n.check(l.recordBytes > 0, "a size of PcDesc")
	return l
}

// Compiled is what a blob of a Java method has beyond a stub.
type Compiled struct {
	ID     uint32 // counts up with each compilation
	Method uint64
	Tier   profile.Tier
	// Precise is false if the code has debug info only at safepoints.
	Precise bool
	// A deoptimized frame returns to one of DeoptHandlers, and has its own pc at OriginalPC from its sp.
	DeoptHandlers [2]uint64
	OriginalPC    uint64
	// CallStubs lead from the method's calls to interpreted callees, and so run as if they were those.
	CallStubs Range

	start            uint64
	records          uint64
	recordCount      int
	scopes, metadata uint64

	oopMaps, oopMapCount uint64
	nullChecks           Range
}

// InDeoptHandler reports whether pc is past the first instruction of one of DeoptHandlers. From there on the handler
// has its own address at hand as a return address.
func (m *Compiled) InDeoptHandler(pc uint64) bool {
	const lastInstruction = 12 // in the longest handler, C1's
	if slices.Contains(m.DeoptHandlers[:], pc) {
		return false
	}
	for _, handler := range m.DeoptHandlers {
		if pc > handler && pc <= handler+lastInstruction {
			return true
		}
	}
	return false
}

func (c *Code) readCompiled(r *reader, address uint64, blob *Blob) {
	const c2Level = 4
	l := &c.nmethod
	m := &Compiled{
		ID: uint32(r.get(address, l.id)), Method: r.get(address, l.method), Tier: profile.C1, start: blob.Start,
		DeoptHandlers: [2]uint64{l.deoptHandler.read(r, address), l.deoptMHHandler.read(r, address)},
		OriginalPC:    r.get(address, l.originalPC),
	}
	// Up to JDK 17, code whose class is gone stays for a while, with its method cleared.
	r.require(m.Method != 0)
	blob.Compiled = m
	blob.Witnesses = append(blob.Witnesses, r.witness(address, l.id), r.witness(address, l.method))
	if blob.Name == "native nmethod" {
		m.Tier, m.Precise, m.DeoptHandlers = profile.JNI, true, [2]uint64{}
		return
	}
	if l.deoptCallsFirst {
		m.DeoptHandlers[1] = c.vm.deoptCallBefore(r, m.DeoptHandlers[1])
	}
	// The stubs end at the first handler. One that the method does not have lies outside its code.
	m.CallStubs = Range{address + r.get(address, l.stubs), blob.End}
	for _, handler := range [...]uint64{m.DeoptHandlers[0], m.DeoptHandlers[1], address + r.get(address, l.exceptionHandler)} {
		if m.CallStubs.Contains(handler) {
			m.CallStubs.End = handler
		}
	}
	if r.get(address, l.level) == c2Level {
		m.Tier = profile.C2
	}

	debugInfo := address
	if l.immutable.found {
		debugInfo = r.get(address, l.immutable)
	}
	m.records = debugInfo + r.get(address, l.records)
	m.scopes = l.scopes.read(r, address) + (debugInfo - address)
	m.metadata = l.metadataOf(r, address).Start
	count := (debugInfo + r.get(address, l.recordsEnd) - m.records) / l.recordBytes
	if !r.require(count <= maxPCRecords) {
		return
	}
	// Sentinels and padding have no scope, and stand only at the two ends.
	m.recordCount = int(count)
	for i := 0; i < 4 && m.recordCount > 0 && c.recordScope(r, m, m.recordCount-1) == 0; i++ {
		m.recordCount--
	}
	// Each safepoint has one record and one oop map, so further records are of other places.
	m.oopMaps = r.get(address, l.oopMaps)
	if m.oopMaps != 0 {
		m.oopMapCount = min(r.get(m.oopMaps, l.oopMapCount), maxPCRecords)
	}
	m.Precise = m.recordCount-1 > int(m.oopMapCount)
	if table := &c.safepoint; table.nullChecks.found && table.nullChecksEnd.found {
		m.nullChecks = Range{debugInfo + r.get(address, table.nullChecks), debugInfo + r.get(address, table.nullChecksEnd)}
	}
}

// metadataOf locates the array of the methods and classes that an nmethod refers to.
func (l *nmethodLayout) metadataOf(r *reader, blob uint64) Range {
	offset := r.get(blob, l.metadata)
	switch {
	case l.mutable.found:
		start := r.get(blob, l.mutable)
		return Range{start + offset, start + r.get(blob, l.metadataEnd)}
	case l.data.found:
		return Range{blob + r.get(blob, l.data) + offset, blob + r.get(blob, l.metadataEnd)}
	}
	return Range{blob + offset, l.scopes.read(r, blob)}
}

func (c *Code) recordScope(r *reader, m *Compiled, i int) uint64 {
	return r.get(m.records+uint64(i)*c.nmethod.recordBytes, c.nmethod.recordScope)
}

func (c *Code) recordPC(r *reader, m *Compiled, i int) uint64 {
	return m.start + r.get(m.records+uint64(i)*c.nmethod.recordBytes, c.nmethod.recordPC)
}

// Scope is one Java frame in a frame of compiled code.
type Scope struct {
	Method uint64
	BCI    int32
}

// recordFrom returns the index of the first record at or after pc. A record describes the code that leads up to it.
func (c *Code) recordFrom(r *reader, m *Compiled, pc uint64) int {
	return sort.Search(m.recordCount, func(i int) bool { return c.recordPC(r, m, i) >= pc })
}

// HasRecord reports whether debug info is recorded for exactly pc, as it is for every safepoint.
func (c *Code) HasRecord(m *Compiled, pc uint64) bool {
	r := c.reader()
	i := c.recordFrom(r, m, pc)
	return i < m.recordCount && c.recordPC(r, m, i) == pc && c.recordScope(r, m, i) != 0
}

// Scopes returns the Java frames, innermost first, of the first record at or after pc. Past the last there are none.
func (c *Code) Scopes(m *Compiled, pc uint64) (scopes []Scope, err error) {
	r := c.reader()
	i := c.recordFrom(r, m, pc)
	if i == m.recordCount {
		return nil, r.err
	}
	var record [maxScopeBytes]byte
	for offset := c.recordScope(r, m, i); offset != 0 && r.require(len(scopes) < maxInlining); {
		r.fill(m.scopes+offset, record[:])
		stream := c.vm.varints(record[:])
		offset = uint64(stream.unsigned())
		index := uint64(stream.unsigned())
		r.require(index > 0)
		scopes = append(scopes, Scope{Method: r.u64(m.metadata + 8*(index-1)), BCI: int32(stream.unsigned()) - 1})
	}
	return scopes, r.err
}
