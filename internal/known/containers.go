package known

import "slices"

var (
	containerPrefixes = []string{
		"java.util.", "java.lang.ref.", "java.lang.ThreadLocal", "java.lang.ClassValue$",
		"scala.collection.", "kotlin.collections.", "clojure.lang.Persistent",
		"com.google.common.collect.", "com.google.common.cache.", "com.github.benmanes.caffeine.",
		"org.apache.commons.collections", "org.eclipse.collections.", "org.springframework.util.Concurrent",
		"it.unimi.dsi.fastutil.", "gnu.trove.", "org.jctools.",
	}
	plainValues = []string{"java.util.Date", "java.util.UUID", "java.util.BitSet", "java.util.Locale", "java.util.regex.Pattern"}
)

// IsContainer reports whether a class is a collection or a part of one, and so only carries other objects.
func IsContainer(class string) bool {
	return HasAnyPrefix(class, containerPrefixes) && !slices.Contains(plainValues, class)
}
