package ui

import (
	"context"
	"strconv"

	"jtop/internal/export"
	"jtop/internal/profile"
)

// saveSnapshot saves the whole history, with what has come in during a pause.
func (d *dashboard) saveSnapshot() {
	d.save("snapshot", export.Snapshot, d.latest, export.Options{})
}

// save writes a new file in the background. Quitting waits for it.
func (d *dashboard) save(task string, format *export.Format, rec *profile.Recording, options export.Options) {
	d.saving.Add(1)
	d.inBackground(task, func(context.Context, func(string)) (string, error) {
		defer d.saving.Done()
		path, err := format.SaveNew(".", rec, options)
		if err != nil {
			return "", err
		}
		return "Saved " + path, nil
	}, nil)
}

func (d *dashboard) chooseExport() {
	var choices []choice
	for _, format := range export.Formats {
		if format.Name == export.Snapshot.Name {
			continue
		}
		choices = append(choices, choice{strconv.Itoa(len(choices) + 1), format.Name, format.Extensions[0], func() {
			d.save("export", format, d.rec, export.Options{Query: d.query, OwnCode: d.analysis.shape.OwnCode})
		}})
	}
	d.choose("Export", "Writes "+d.query.Event.String()+", "+d.windowLabel()+", to a new file in the current folder.", choices...)
}
