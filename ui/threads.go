package ui

import "jtop/internal/profile"

func threadsFeature(*dashboard) feature { return feature{tabs: []view{&placeholder{"Threads"}}} }

// threadScope names the threads that a filter lets through, or returns "" for all of them.
func threadScope(filter *profile.ThreadFilter) string {
	if filter.Only != nil {
		return filter.Only.Name
	}
	return ""
}
