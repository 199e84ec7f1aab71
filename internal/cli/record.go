package cli

import "github.com/spf13/cobra"

func recordCommand(*targetFlags) *cobra.Command { return &cobra.Command{Use: "record"} }
