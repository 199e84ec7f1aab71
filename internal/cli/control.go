package cli

import "github.com/spf13/cobra"

func controlCommands(*targetFlags) []*cobra.Command { return nil }
