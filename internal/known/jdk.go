package known

var jdkPackages = []string{"java.", "javax.", "jdk.", "sun.", "com.sun."}

// InJDK reports whether a dotted name lies in one of the JDK's packages.
func InJDK(name string) bool { return HasAnyPrefix(name, jdkPackages) }

// IsWaitingCode reports whether a method is among the JDK's means of waiting, which every idle thread has alike.
func IsWaitingCode(method string) bool {
	return HasAnyPrefix(method, []string{"java.util.concurrent.locks.", "java.lang.Object.wait", "sun.misc.Unsafe.", "jdk.internal.misc.Unsafe."})
}
