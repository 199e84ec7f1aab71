package cli

import "github.com/spf13/cobra"

func heapCommand(*targetFlags) *cobra.Command { return &cobra.Command{Use: "heap"} }
