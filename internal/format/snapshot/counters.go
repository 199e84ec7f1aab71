package snapshot

import (
	"jtop/internal/known"
	"jtop/internal/profile"
)

// DropCounters gives the generated classes in an earlier release's file the names that they have today.
func DropCounters(t *profile.Tables) {
	renamed, first := map[profile.MethodID]profile.MethodID{}, map[profile.Method]profile.MethodID{}
	for i := range t.Methods {
		method := &t.Methods[i]
		name := known.WithoutCounters(method.Name)
		if name == method.Name || method.Origin != profile.Java && method.Origin != profile.Class {
			continue
		}
		method.Name = name
		if _, known := first[*method]; !known {
			first[*method] = profile.MethodID(i)
		}
		renamed[profile.MethodID(i)] = first[*method]
	}
	for i := 0; i < len(t.Frames) && len(renamed) > 0; i++ {
		if id, found := renamed[t.Frames[i].Method]; found {
			t.Frames[i].Method = id
		}
	}
}
