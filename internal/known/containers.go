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

// CollectionBases are the classes whose subclasses are collections, whoever wrote them.
var CollectionBases = []string{"java.util.AbstractMap", "java.util.AbstractCollection", "java.util.Dictionary"}

// EntryCount leads from a collection to its own count.
var EntryCount = []string{"size", "baseCount", "count.value", "count", "elementCount", "map.size", "map.baseCount", "m.size", "m.baseCount", "c.size", "cache.data.baseCount"}

// Limit says where a cache or a queue has its bound. Paths are as for an Executor.
type Limit struct {
	Most []string
	// Used is how much of that is taken, if it is a weight and no count of entries.
	Used []string
}

// Limits are those of Caffeine, Guava and the JDK's queues.
var Limits = []Limit{
	{Most: []string{"cache.maximum"}, Used: []string{"cache.weightedSize"}},
	{Most: []string{"localCache.maxWeight", "capacity"}},
}

// Lifetimes lead from a cache to the nanoseconds after which its entries expire.
var Lifetimes = []string{"cache.expiresAfterWriteNanos", "cache.expiresAfterAccessNanos", "localCache.expireAfterWriteNanos", "localCache.expireAfterAccessNanos"}

// The beginnings of the names of methods that add to a collection, take from it, or only read it.
var (
	AddingMethods = []string{
		"add", "put", "offer", "push", "compute", "merge", "append", "insert", "register", "subscribe", "schedule", "submit", "execute", "write",
	}
	RemovingMethods = []string{"remove", "poll", "pop", "clear", "evict", "invalidate", "delete"}
	EmptyingMethods = []string{"clear", "drainTo", "getAndSet", "invalidateAll"}
	ReadingMethods  = []string{"get", "is", "size", "contains", "iterator", "stream", "forEach", "values", "keySet", "entrySet", "peek", "length", "toString"}
)

// TellingFields are those of the JDK's classes that say who holds something: a thread's locals, and a loader's jars.
var TellingFields = []string{"threadLocals", "inheritableThreadLocals", "ucp", "parallelLockMap"}
