//go:build race

package requests

// The race detector makes each look some ten times dearer.
func init() {
	shares.names, shares.quick, shares.stacks = 10*shares.names, 10*shares.quick, 10*shares.stacks
}
