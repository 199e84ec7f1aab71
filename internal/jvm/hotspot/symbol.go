package hotspot

import (
	"slices"

	"jtop/internal/text"
)

// maxSymbolBytes is where jtop cuts a name. The class-file format allows 65,535.
const maxSymbolBytes = 1024

// symbolLayout locates the text of a Symbol, the JVM's interned name.
type symbolLayout struct{ length, body field }

func (n *needs) symbolLayout() symbolLayout {
	return symbolLayout{length: n.field("Symbol::_length"), body: n.field("Symbol::_body", "Symbol::_body[0]")}
}

func (l symbolLayout) read(r *reader, symbol uint64) string {
	length := min(r.get(symbol, l.length), maxSymbolBytes)
	raw := r.bytes(symbol+l.body.offset, length, maxSymbolBytes)
	// The encoding has no zero byte. A symbol that has been freed has a false length, which reaches into other data.
	if !r.require(!slices.Contains(raw, 0)) {
		return ""
	}
	return text.ModifiedUTF8(raw)
}
