package ui

func timingFeature(*dashboard) feature { return feature{tabs: []view{&placeholder{"Timing"}}} }
