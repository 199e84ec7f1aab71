package text

import (
	"unicode/utf16"
	"unicode/utf8"
)

// ModifiedUTF8 decodes the JVM's own encoding, which writes a character beyond U+FFFF as two surrogates.
func ModifiedUTF8(text []byte) string {
	if utf8.Valid(text) {
		return string(text)
	}
	var units []uint16
	for i := 0; i < len(text); i++ {
		switch b := uint16(text[i]); {
		case b < 0x80:
			units = append(units, b)
		case b&0xe0 == 0xc0 && i+1 < len(text):
			units = append(units, b&0x1f<<6|uint16(text[i+1]&0x3f))
			i++
		case b&0xf0 == 0xe0 && i+2 < len(text):
			units = append(units, b<<12|uint16(text[i+1]&0x3f)<<6|uint16(text[i+2]&0x3f))
			i += 2
		default:
			units = append(units, utf8.RuneError)
		}
	}
	return string(utf16.Decode(units))
}
