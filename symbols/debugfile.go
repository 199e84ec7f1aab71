package symbols

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"hash/crc32"
	"io"
	"os"
	"path"

	"github.com/ulikunitz/xz/lzma"
)

const (
	debugFolder = "/usr/lib/debug"
	// maxCheckedBytes bounds a debug file that only its checksum ties to the library.
	maxCheckedBytes = 256 << 20
	maxPackedBytes  = 16 << 20 // of .gnu_debugdata, unpacked
)

// rootedProcess is a Process whose other files can be opened too.
type rootedProcess interface {
	OpenInRoot(path string) (*os.File, error)
}

// loadDebug returns the symbols that were stripped from the library, or an empty table.
func (l *Library) loadDebug(mayDownload bool) *functions {
	process, rooted := l.owner.process.(rootedProcess)
	if l.debug == nil {
		l.debug = &functions{}
		if file := l.findDebugFile(process); file != nil {
			l.debug = l.owner.tableOf(file)
		}
	}
	if l.debug.file == nil && mayDownload && rooted {
		if file := l.downloaded(); file != nil {
			l.debug = l.owner.tableOf(file)
		}
	}
	return l.debug
}

// findDebugFile looks where gdb does, in the target's root. It takes only a file that is of this very build.
func (l *Library) findDebugFile(process rootedProcess) *elfFile {
	own, id := l.openOwn(), l.Image().BuildID()
	defer own.close()
	if process == nil {
		return unpackDebugData(own)
	}
	if id != nil {
		name := hex.EncodeToString(id)
		name = path.Join(debugFolder, ".build-id", name[:2], name[2:]+".debug")
		// A container seldom has debug files, but its host may.
		for _, open := range []func(string) (*os.File, error){process.OpenInRoot, os.Open} {
			if file := openDebugFile(open, name, withID(id)); file != nil {
				return file
			}
		}
	}
	if name, checksum, found := debugLink(own); found {
		matches, folder := withID(id), path.Dir(l.first.Path)
		if id == nil {
			matches = withChecksum(checksum)
		}
		for _, place := range []string{folder, folder + "/.debug", debugFolder + folder} {
			if file := openDebugFile(process.OpenInRoot, path.Join(place, name), matches); file != nil {
				return file
			}
		}
	}
	return unpackDebugData(own)
}

func openDebugFile(open func(string) (*os.File, error), name string, matches func(*elfFile) bool) *elfFile {
	opened, err := open(name)
	if err != nil {
		return nil
	}
	file := readELF(opened)
	if file.symtab() < 0 || !matches(file) {
		file.close()
		return nil
	}
	return file
}

func withID(id []byte) func(*elfFile) bool {
	return func(file *elfFile) bool { return bytes.Equal(file.buildID(), id) }
}

func withChecksum(want uint32) func(*elfFile) bool {
	return func(file *elfFile) bool {
		sum := crc32.NewIEEE()
		_, err := io.Copy(sum, io.NewSectionReader(file, 0, maxCheckedBytes))
		return err == nil && sum.Sum32() == want
	}
}

func debugLink(file *elfFile) (name string, checksum uint32, found bool) {
	if file == nil {
		return "", 0, false
	}
	link := head(file.named(".gnu_debuglink"), 512)
	text, rest, _ := bytes.Cut(link, []byte{0})
	if len(text) == 0 || len(rest) < 4 || bytes.ContainsRune(text, '/') {
		return "", 0, false
	}
	return string(text), binary.LittleEndian.Uint32(rest[len(rest)-4:]), true
}

// unpackDebugData reads the small symbol table that Fedora and its kin leave in a stripped library, as an xz file
// of one block. xz's own reader would allocate whatever the file asks for.
func unpackDebugData(file *elfFile) *elfFile {
	if file == nil {
		return nil
	}
	const streamHeaderBytes = 12
	packed := head(file.named(".gnu_debugdata"), maxPackedBytes)
	if len(packed) <= streamHeaderBytes || !bytes.HasPrefix(packed, []byte("\xfd7zXZ\x00")) {
		return nil
	}
	block := packed[min(streamHeaderBytes+4*(int(packed[streamHeaderBytes])+1), len(packed)):]
	unpacked, err := lzma.Reader2Config{DictCap: maxPackedBytes}.NewReader2(bytes.NewReader(block))
	if err != nil {
		return nil
	}
	if inner := readELF(bytes.NewReader(head(unpacked, maxPackedBytes))); inner.symtab() >= 0 {
		return inner
	}
	return nil
}
