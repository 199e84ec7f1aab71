package format

import (
	"fmt"
	"io"
	"path/filepath"
	"time"

	"jtop/internal/format/files"
	"jtop/internal/profile"
	"jtop/internal/profile/export"
)

// Save writes a recording in the format that the path's extension picks, and replaces any file there.
func Save(path string, recording *profile.Recording, options export.Options) error {
	format, err := Of(path)
	if err != nil {
		return err
	}
	return format.Save(path, recording, options)
}

// Save is like the function Save, whatever the path's extension.
func (f *Format) Save(path string, recording *profile.Recording, options export.Options) error {
	_, err := files.Save(path, files.Options{}, f.writer(recording, options))
	return err
}

// SaveNew writes jtop-PID-TIME.EXTENSION in a folder and returns its path. It never replaces a file.
func (f *Format) SaveNew(folder string, recording *profile.Recording, options export.Options) (string, error) {
	return files.Save(f.newPath(folder, recording), files.Options{IfExists: files.Renumber}, f.writer(recording, options))
}

// Rescue saves a snapshot that would otherwise be lost. Only its owner may read it, since nobody chose the folder.
func Rescue(folder string, recording *profile.Recording) (string, error) {
	how := files.Options{IfExists: files.Renumber, Private: true}
	return files.Save(Snapshot.newPath(folder, recording), how, Snapshot.writer(recording, export.Options{}))
}

func (f *Format) newPath(folder string, recording *profile.Recording) string {
	return filepath.Join(folder, fmt.Sprintf("jtop-%d-%s%s", recording.Target.PID, time.Now().Format("20060102-150405"), f.Extensions[0]))
}

func (f *Format) writer(recording *profile.Recording, options export.Options) func(io.Writer) error {
	return func(w io.Writer) error { return f.Write(w, recording, options) }
}
