package cli

import (
	"errors"

	"github.com/spf13/cobra"
)

type batchFlags struct{ target *targetFlags }

func declareBatch(_ *cobra.Command, target *targetFlags) *batchFlags {
	return &batchFlags{target: target}
}

func (f *batchFlags) run(*cobra.Command) error { return errors.ErrUnsupported }

func (f *batchFlags) wanted() bool { return false }
