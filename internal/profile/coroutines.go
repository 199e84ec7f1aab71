package profile

// CoroutineGroup is the group of the rows that stand for suspended coroutines. They count as virtual threads.
const CoroutineGroup = "coroutines"

// UnnamedCoroutine is the name of every coroutine that has none.
const UnnamedCoroutine = "unnamed"

// IsCoroutine reports whether the row stands for suspended coroutines.
func (t *ThreadInfo) IsCoroutine() bool {
	return t.Virtual && t.Java != nil && t.Java.Group == CoroutineGroup
}

// Has reports whether the JVM is known to have loaded a package, whoever's it is.
func (a *Application) Has(pkg string) (loaded bool) {
	if a != nil {
		_, loaded = a.Packages[pkg]
	}
	return loaded
}
