package profile

import (
	"errors"
)

// Branch is an if or a switch in a method's bytecode, with how often it went each way while the JVM profiled it.
type Branch struct {
	At Line
	// Ways has an if's way on to the next instruction and then its jump, or a switch's default and then its cases.
	Ways     []Way
	IsSwitch bool
}

// Way is where a branch can go.
type Way struct {
	Case  string // of a switch
	To    Line
	Count int64
}

// ErrNoProfile means that the JVM has not counted a method's branches.
var ErrNoProfile = errors.New("the JVM has not profiled this method")
