package ui

func locksFeature(*dashboard) feature { return feature{tabs: []view{&placeholder{"Locks"}}} }
