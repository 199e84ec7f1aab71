package foreign

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/hex"
	"errors"
	"io"
	"os"
	"regexp"
)

// coreMagic is an ELF header of the type ET_CORE, in either byte order.
var coreMagic = regexp.MustCompile(`^7f454c46.{24}(0400|0004)`)

const coreCure = "it is a core file: give it alone, as a plain file and unpacked, to `jtop why FILE` or `jtop open FILE`"

var errGzippedCore = errors.New(packed("gzip", "gzip -dc FILE > UNPACKED"))

// IsCore reports whether a file is a process's core, plain or gzipped. Only the live reader can make sense of one.
func IsCore(path string) bool {
	err := CheckCore(path)
	return err == nil || errors.Is(err, errGzippedCore)
}

// CheckCore says why a file cannot be read as a core, or is nil.
func CheckCore(path string) error {
	// To look into a pipe would take its head from the next reader.
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return errors.New("it is no plain file")
	}
	file, err := os.Open(path)
	if err != nil {
		return errors.Unwrap(err)
	}
	defer file.Close()
	head, isCore := headOf(file)
	if isCore {
		return nil
	}
	if unpacked, err := gzip.NewReader(io.MultiReader(bytes.NewReader(head), file)); err == nil {
		if _, isCore := headOf(unpacked); isCore {
			return errGzippedCore
		}
	}
	return cmp.Or(Explain(head), errors.New("it is of another kind: `jtop why FILE` takes any that jtop knows"))
}

func headOf(file io.Reader) (head []byte, isCore bool) {
	head, _ = io.ReadAll(io.LimitReader(file, HeadBytes))
	return head, coreMagic.MatchString(hex.EncodeToString(head))
}
