package export

import (
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"

	"jtop/internal/sudo"
)

// SavePrivate writes a file that only its owner may ever read, atomically. It replaces one only if told to.
func SavePrivate(path string, replace bool, write func(*os.File) error) error {
	folder, _ := filepath.Split(path)
	draft, err := os.OpenFile(folder+".jtop-"+rand.Text(), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return explainWrite(path, err)
	}
	defer os.Remove(draft.Name())
	sudo.Give(draft)
	if err = write(draft); err == nil {
		err = draft.Sync()
	}
	if err = errors.Join(err, draft.Close()); err == nil && !replace {
		var claim *os.File
		if claim, err = createNew(path); err == nil {
			err = claim.Close()
		}
	}
	if err == nil {
		err = publish(draft.Name(), path)
	}
	return explainWrite(path, err)
}
