package cli

import "github.com/spf13/cobra"

func threadsCommand(*targetFlags) *cobra.Command { return &cobra.Command{Use: "threads"} }
