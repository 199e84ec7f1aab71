package cli

import "github.com/spf13/cobra"

func demoCommand(*targetFlags) *cobra.Command { return &cobra.Command{Use: "demo"} }
