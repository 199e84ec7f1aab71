package ui

import (
	"slices"
	"strings"

	"jtop/internal/monitor/commands/command"
	"jtop/internal/profile"
	"jtop/internal/text"
)

// openCommandLine reads a command, with completion and a history.
func (d *dashboard) openCommandLine() {
	if !d.live {
		d.complain("Commands need a running JVM, and this is a file.")
		return
	}
	p := d.ask(":", "", d.runLine)
	recalled := len(d.history)
	recall := func(by int) {
		recalled = clamp(recalled+by, 0, len(d.history))
		p.setText(slices.Concat(d.history, []string{""})[recalled])
	}
	p.extraKeys = []binding{
		{keys: "Tab", do: func() { p.setText(d.complete(p.field.GetText())) }},
		{keys: "Up", do: func() { recall(-1) }},
		{keys: "Down", do: func() { recall(1) }},
	}
	p.advice = d.advise
}

func (d *dashboard) runLine(line string) {
	if strings.TrimSpace(line) != "" {
		d.history = append(d.history, line)
	}
	words, err := command.Split(line)
	words, sure := command.CutFlag(words, "--yes")
	switch {
	case err != nil:
		d.complain(err.Error())
	case len(words) == 0:
	case !sure:
		d.run(words[0], words[1:]...)
	case d.understands(words[0]):
		d.execute(d.commands.Find(words[0]), words[1:], nil)
	}
}

// lastWord returns where the word that is being typed begins. Within double quotes, a space does not end one.
func lastWord(line string) (start int) {
	quoted := false
	for i, r := range line {
		if r == '"' && (i == 0 || line[i-1] != '\\') {
			quoted = !quoted
		} else if r == ' ' && !quoted {
			start = i + 1
		}
	}
	return start
}

// asWord returns what to type for a name.
func asWord(name string) string {
	if strings.ContainsAny(name, ` '"`) {
		return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(name) + `"`
	}
	return name
}

// candidates returns the line up to its last word, and the words that the last one could become.
func (d *dashboard) candidates(line string) (stem string, words []string) {
	stem, typed := line[:lastWord(line)], line[lastWord(line):]
	if before := strings.Fields(stem); len(before) == 0 {
		for _, verb := range d.commands {
			words = append(words, verb.Name)
		}
	} else if verb := d.commands.Find(before[0]); verb != nil {
		words = d.arguments(verb)
	}
	words = slices.DeleteFunc(words, func(word string) bool {
		return !strings.HasPrefix(word, typed) && !strings.HasPrefix(word, `"`+typed)
	})
	slices.Sort(words)
	return stem, slices.Compact(words)
}

// arguments lists the words that a command takes, and the names of the kind that it takes.
func (d *dashboard) arguments(verb *command.Command) []string {
	words := slices.Clone(verb.Takes.Words)
	switch verb.Takes.Names {
	case command.Events:
		words = append(words, profile.EventNames()...)
	case command.Threads:
		for _, thread := range d.rec.Threads {
			words = append(words, asWord(thread.Name))
		}
	case command.States:
		words = append(words, profile.StateNames()...)
	case command.Methods:
		for _, method := range d.rec.Methods {
			if method.Origin == profile.Java {
				words = append(words, method.Name)
			}
		}
	}
	return words
}

// complete extends the last word as far as all its candidates agree.
func (d *dashboard) complete(line string) string {
	stem, words := d.candidates(line)
	switch len(words) {
	case 0:
		return line
	case 1:
		return stem + words[0] + " "
	}
	common := []rune(words[0])
	for !strings.HasPrefix(words[len(words)-1], string(common)) {
		common = common[:len(common)-1]
	}
	if extended := stem + string(common); len(extended) > len(line) {
		return extended
	}
	return line
}

// advise lists the candidates, and the usage of the command once there is only one.
func (d *dashboard) advise(line string) (lines [][]span) {
	const mostListed = 24
	stem, words := d.candidates(line)
	name := strings.Fields(stem)
	if len(name) == 0 && len(words) == 1 {
		name, words = words, nil
	}
	if len(name) > 0 {
		if verb := d.commands.Find(name[0]); verb != nil {
			lines = append(lines, []span{{verb.Name + " " + verb.Usage, styleBold}}, []span{{verb.Summary, styleDim}})
		}
	}
	if len(words) > mostListed {
		words = append(words[:mostListed], "…")
	}
	width, _ := d.surface.screen.Size()
	return append(lines, prose(text.Clean(strings.Join(words, "  ")), width)(width-2)...)
}
