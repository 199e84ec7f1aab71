package text

import (
	"cmp"

	"jtop/internal/profile"
)

// Signature returns a method's clean name with its parameters: com.acme.Cart.total(int).
func Signature(method profile.Method) string {
	return Clean(method.Name + Parameters(method.Descriptor))
}

// TraceLine returns a call as a Java stack trace has it: com.acme.Cart.total(Cart.java:41).
func TraceLine(call profile.Call) string {
	if call.Origin != profile.Java {
		return Clean(call.Name)
	}
	return Clean(call.Name + "(" + call.Place() + ")")
}

// SlowCall says when, where and how a call ended: 14:03:07.120 on main, threw.
func SlowCall(call profile.SlowCall) string {
	line := call.Ended.Local().Format("15:04:05.000") + " on " + cmp.Or(Clean(call.Thread), "a thread without a name")
	if call.Threw {
		line += ", threw"
	}
	return line
}

// CallPart says what a slow call did, and where: sleep at com.acme.Cart.total(Cart.java:41).
func CallPart(part profile.CallPart) string {
	if part.Site == "" {
		return Clean(part.Kind.Describe(""))
	}
	return Clean(part.Kind.Describe("") + " at " + part.Site)
}

// CallerTime is the time of a method's calls from one caller. Recursive calls have none of their own.
func CallerTime(caller profile.CallerTiming) string {
	if caller.Total == 0 && caller.Calls > 0 {
		return "nested"
	}
	return Duration(caller.Total)
}
