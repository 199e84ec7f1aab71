package ui

func jvmFeature(*dashboard) feature { return feature{tabs: []view{&placeholder{"JVM"}}} }
