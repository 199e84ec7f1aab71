package ui

import (
	"context"
	"strconv"

	"jtop/internal/format"
	"jtop/internal/profile"
	"jtop/internal/profile/export"
)

// saveSnapshot saves the whole history, with what has come in during a pause.
func (d *dashboard) saveSnapshot() {
	d.save("snapshot", format.Snapshot, d.latest, export.Options{})
}

// save writes a new file in the background. Quitting waits for it.
func (d *dashboard) save(task string, kind *format.Format, rec *profile.Recording, options export.Options) {
	d.saving.Add(1)
	d.inBackground(task, func(context.Context, func(string)) (string, error) {
		defer d.saving.Done()
		path, err := kind.SaveNew(".", rec, options)
		if err != nil {
			return "", err
		}
		return "Saved " + path, nil
	}, nil)
}

func (d *dashboard) chooseExport() {
	var choices []choice
	for _, kind := range format.Formats {
		if kind.Name == format.Snapshot.Name {
			continue
		}
		choices = append(choices, choice{strconv.Itoa(len(choices) + 1), kind.Name, kind.Extensions[0], func() {
			d.save("export", kind, d.rec, export.Options{Query: d.query, OwnCode: d.analysis.shape.OwnCode})
		}})
	}
	d.choose("Export", "Writes "+d.query.Event.String()+", "+d.windowLabel()+", to a new file in the current folder.", choices...)
}
