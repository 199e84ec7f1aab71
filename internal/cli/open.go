package cli

import "github.com/spf13/cobra"

func openCommand() *cobra.Command { return &cobra.Command{Use: "open"} }
