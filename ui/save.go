package ui

import (
	"context"
	"strconv"

	"jtop/internal/export"
)

// saveSnapshot saves the whole history, with what has come in during a pause.
func (d *dashboard) saveSnapshot() {
	rec := d.source.Recording()
	d.inBackground("snapshot", func(context.Context, func(string)) (string, error) {
		return saved(export.Snapshot.SaveNew(".", rec, export.Options{}))
	}, nil)
}

func saved(path string, err error) (string, error) {
	if err != nil {
		return "", err
	}
	return "Saved " + path, nil
}

func (d *dashboard) chooseExport() {
	var choices []choice
	for _, format := range export.Formats {
		if format.Name == export.Snapshot.Name {
			continue
		}
		choices = append(choices, choice{strconv.Itoa(len(choices) + 1), format.Name, format.Extensions[0], func() {
			rec, query := d.rec, d.query
			d.inBackground("export", func(context.Context, func(string)) (string, error) {
				return saved(format.SaveNew(".", rec, export.Options{Query: query}))
			}, nil)
		}})
	}
	d.choose("Export", "Writes "+d.query.Event.String()+", "+d.windowLabel()+", to a new file in the current folder.", choices...)
}
