package unwind

const maxRememberedRows = 32

func (c *conventions) dwarfValue(number uint64) value {
	if number >= uint64(len(c.dwarf)) {
		return unknown
	}
	return value{base: c.dwarf[number]}
}

// saved says where a caller's register is.
type saved struct {
	undefined bool
	fromCFA   bool // on the stack, at offset from the canonical frame address
	offset    int64
	elsewhere value
}

func (s saved) resolve(cfa value) value {
	if s.fromCFA {
		return cfa.plus(s.offset).loaded()
	}
	return s.elsewhere
}

// frameRow is the part of DWARF's table that jtop needs. The canonical frame address is the caller's sp.
type frameRow struct {
	cfaBase   value
	cfaOffset int64
	pc, fp    saved
}

// frameProgram runs call frame instructions up to an address.
type frameProgram struct {
	*frameEntry
	*conventions
	row, initialRow frameRow
	remembered      []frameRow
	location        uint64
	ignored         saved
}

// ruleAt returns the rule at pc. outermost is true in the first function of a thread.
func (e *frameEntry) ruleAt(pc uint64, c *conventions) (found rule, outermost bool, err error) {
	p := frameProgram{frameEntry: e, conventions: c, location: e.start}
	p.row = frameRow{cfaBase: unknown, pc: saved{elsewhere: c.dwarfValue(e.returnColumn)}, fp: saved{elsewhere: value{base: regFP}}}
	ok := p.run(e.initial, pc)
	p.initialRow = p.row
	ok = ok && p.run(e.instructions, pc)
	if ok && p.row.pc.undefined {
		return rule{}, true, nil
	}
	cfa := p.row.cfaBase.plus(p.row.cfaOffset)
	found = rule{pc: p.row.pc.resolve(cfa), sp: cfa, fp: p.row.fp.resolve(cfa)}
	if !ok || !found.pc.known() || !found.sp.known() {
		return rule{}, false, errNoUnwindInfo
	}
	return found, false, nil
}

func (p *frameProgram) run(code cursor, pc uint64) bool {
	const advance, offset, restore = 1, 2, 3
	for len(code.data) > 0 && p.location <= pc && !code.failed {
		switch op := code.byte(); op >> 6 {
		case advance:
			p.location += uint64(op&0x3f) * p.codeScale
		case offset:
			p.saveAt(uint64(op&0x3f), int64(code.uleb()))
		case restore:
			p.restore(uint64(op & 0x3f))
		default:
			p.extended(op, &code)
		}
	}
	return !code.failed
}

func (p *frameProgram) extended(op byte, code *cursor) {
	switch op {
	case 0x00: // nop
	case 0x02, 0x03, 0x04: // advance_loc1, 2 and 4
		p.location += code.unsigned(1<<(op-2)) * p.codeScale
	case 0x05: // offset_extended
		p.saveAt(code.uleb(), int64(code.uleb()))
	case 0x11: // offset_extended_sf
		p.saveAt(code.uleb(), code.sleb())
	case 0x06: // restore_extended
		p.restore(code.uleb())
	case 0x07: // undefined
		*p.column(&p.row, code.uleb()) = saved{undefined: true, elsewhere: unknown}
	case 0x08: // same_value
		number := code.uleb()
		*p.column(&p.row, number) = saved{elsewhere: p.dwarfValue(number)}
	case 0x09: // register
		column := p.column(&p.row, code.uleb())
		*column = saved{elsewhere: p.dwarfValue(code.uleb())}
	case 0x10: // expression
		column := p.column(&p.row, code.uleb())
		*column = saved{elsewhere: p.evaluateExpression(code).loaded()}
	case 0x0a: // remember_state
		p.remembered = append(p.remembered, p.row)
		code.failed = len(p.remembered) > maxRememberedRows
	case 0x0b: // restore_state
		code.failed = len(p.remembered) == 0
		if !code.failed {
			p.row, p.remembered = p.remembered[len(p.remembered)-1], p.remembered[:len(p.remembered)-1]
		}
	case 0x0c: // def_cfa
		p.row.cfaBase, p.row.cfaOffset = p.dwarfValue(code.uleb()), int64(code.uleb())
	case 0x12: // def_cfa_sf
		p.row.cfaBase, p.row.cfaOffset = p.dwarfValue(code.uleb()), code.sleb()*p.dataScale
	case 0x0d: // def_cfa_register
		p.row.cfaBase = p.dwarfValue(code.uleb())
	case 0x0e: // def_cfa_offset
		p.row.cfaOffset = int64(code.uleb())
	case 0x13: // def_cfa_offset_sf
		p.row.cfaOffset = code.sleb() * p.dataScale
	case 0x0f: // def_cfa_expression
		p.row.cfaBase, p.row.cfaOffset = p.evaluateExpression(code), 0
	case 0x2c, 0x2d: // AARCH64_negate_ra_state: every return address is stripped of its signature
	case 0x2e: // GNU_args_size
		code.uleb()
	default:
		code.failed = true
	}
}

func (p *frameProgram) column(row *frameRow, number uint64) *saved {
	switch {
	case number == p.returnColumn:
		return &row.pc
	case p.dwarfValue(number).base == regFP:
		return &row.fp
	}
	return &p.ignored
}

func (p *frameProgram) saveAt(number uint64, scaled int64) {
	*p.column(&p.row, number) = saved{fromCFA: true, offset: scaled * p.dataScale}
}

func (p *frameProgram) restore(number uint64) {
	*p.column(&p.row, number) = *p.column(&p.initialRow, number)
}

// evaluateExpression knows the expressions of functions that realign their stack. For others, such as a PLT's,
// it gives unknown, and the tracer takes over.
func (p *frameProgram) evaluateExpression(code *cursor) value {
	const (
		firstRegister = 0x70
		lastRegister  = 0x8f
		deref         = 0x06
		plusConstant  = 0x23
	)
	expression := cursor{data: code.take(code.uleb())}
	op := expression.byte()
	if op < firstRegister || op > lastRegister {
		return unknown
	}
	result := p.dwarfValue(uint64(op - firstRegister)).plus(expression.sleb())
	for len(expression.data) > 0 {
		switch expression.byte() {
		case deref:
			result = result.loaded()
		case plusConstant:
			result = result.plus(int64(expression.uleb()))
		default:
			return unknown
		}
	}
	return result
}
