package history

import (
	"slices"
	"strings"

	"jtop/internal/profile"
)

// internNames interns a stack of Java methods, given root first.
func internNames(r *Recorder, names ...string) profile.StackID {
	var frames []profile.FrameID
	for _, name := range slices.Backward(names) {
		frames = append(frames, r.PlainFrame(profile.Method{Name: name}))
	}
	return r.Stack(frames)
}

func spellStack(t *profile.Tables, stack profile.StackID) string {
	var names []string
	for _, call := range slices.Backward(t.Calls(t.AppendFrames(nil, stack))) {
		names = append(names, call.Name)
	}
	return strings.Join(names, ";")
}

func weightsByStack(r *profile.Recording, query profile.Query) map[string]int64 {
	weights := map[string]int64{}
	for _, row := range r.Rows(query) {
		weights[spellStack(&r.Tables, row.Stack)] += row.Weight
	}
	return weights
}
