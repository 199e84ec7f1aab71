package ui

func heapFeature(*dashboard) feature { return feature{tabs: []view{&placeholder{"Heap"}}} }
