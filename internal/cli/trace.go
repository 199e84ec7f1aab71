package cli

import "github.com/spf13/cobra"

func traceCommand(*targetFlags) *cobra.Command { return &cobra.Command{Use: "trace"} }
