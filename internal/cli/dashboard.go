package cli

import (
	"errors"

	"github.com/spf13/cobra"
)

type dashboardFlags struct{ target *targetFlags }

func declareDashboard(_ *cobra.Command, target *targetFlags) *dashboardFlags {
	return &dashboardFlags{target: target}
}

func (f *dashboardFlags) run(*cobra.Command) error { return errors.ErrUnsupported }
