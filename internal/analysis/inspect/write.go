package inspect

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"

	"jtop/internal/text"
)

func plainText(value any) string {
	if value == nil {
		return "null"
	}
	return fmt.Sprint(value)
}

// Name returns what a node is called in its parent.
func (n *Node) Name() string {
	if n.Key != nil {
		return "[" + text.Fit(n.Key.brief(), 120) + "]"
	}
	return n.Step
}

// brief puts a key on one line, with the fields that tell it from the others.
func (n *Node) brief() string {
	var fields []string
	for _, child := range n.Children {
		if child.Kind == Plain {
			fields = append(fields, child.Step+"="+child.Summary())
		}
	}
	if n.Kind != Instance || n.Value != nil {
		return n.Summary()
	}
	return n.Class[strings.LastIndexByte(n.Class, '.')+1:] + "(" + strings.Join(fields, ", ") + ")"
}

// IsInline reports whether the summary shows the node's children, as it does for an array of numbers.
func (n *Node) IsInline() bool {
	return n.Kind == List && len(n.Children) > 0 && n.Children[0].Address == 0 && n.Children[0].Value != nil && n.Children[0].Kind == Plain
}

// Summary describes a node in one line. It is not yet clean for a terminal.
func (n *Node) Summary() string {
	value := plainText(n.Value)
	if n.IsText {
		value = strconv.Quote(value)
		if n.Size > maxShownChars {
			value += fmt.Sprintf("… (%s in all)", text.Thousands(int64(n.Size)))
		}
	}
	switch {
	case n.Kind == Plain:
		return value
	case n.Kind == Unreadable:
		return "(" + value + ")"
	case n.Kind == Instance && n.Class == "java.lang.Class" && n.Value != nil:
		return "class " + value
	case n.Kind == Instance && n.Value != nil:
		return n.Class + " " + value
	case n.Kind == Instance || n.Size < 0:
		return n.Class
	case !strings.HasSuffix(n.Class, "[]"):
		return n.Class + ", size " + text.Thousands(int64(n.Size))
	}
	array := strings.Replace(n.Class, "[]", fmt.Sprintf("[%d]", n.Size), 1)
	if n.IsText {
		return array + " " + value
	}
	if !n.IsInline() {
		return array
	}
	var numbers []string
	for _, child := range n.Children {
		numbers = append(numbers, child.Summary())
	}
	if n.More {
		numbers = append(numbers, "…")
	}
	return array + " {" + strings.Join(numbers, ", ") + "}"
}

// Rest says what is missing after the children that were read, or "" if nothing is.
func (n *Node) Rest() string {
	switch {
	case !n.More || len(n.Children) == 0:
		return ""
	case n.Size > len(n.Children):
		return "… " + text.Thousands(int64(n.Size-len(n.Children))) + " more"
	}
	return "… and more"
}

// WriteText writes a node under a name, and its children below it.
func (n *Node) WriteText(to io.Writer, name string) error {
	var out bytes.Buffer
	n.write(&out, "", name)
	_, err := out.WriteTo(to)
	return err
}

func (n *Node) write(out *bytes.Buffer, indent, name string) {
	line := name + " = " + n.Summary()
	if n.Repeated {
		line += " (shown elsewhere)"
	} else if n.More && len(n.Children) == 0 {
		line += " …"
	}
	fmt.Fprintln(out, indent+text.Clean(line))
	if n.IsInline() {
		return
	}
	for _, child := range n.Children {
		child.write(out, indent+"  ", child.Name())
	}
	if rest := n.Rest(); rest != "" {
		fmt.Fprintln(out, indent+"  "+rest)
	}
}

// members is a JSON object that keeps its order.
type members []member

type member struct {
	name  string
	value any
}

func (m members) MarshalJSON() ([]byte, error) {
	out := []byte{'{'}
	for i, member := range m {
		name, _ := json.Marshal(member.name) // a string cannot fail
		value, err := json.Marshal(member.value)
		if err != nil {
			return nil, err
		}
		out = fmt.Appendf(out, "%s%s:%s", ","[:min(i, 1)], name, value)
	}
	return append(out, '}'), nil
}

// Document returns what to encode as JSON. Whatever the node is, it has a class and fields.
func (n *Node) Document() any {
	switch n.Kind {
	case Plain:
		return members{{"class", n.Class}, {"value", n.jsonValue()}, {"fields", members{}}}
	case List, Map:
		return append(n.jsonValue().(members), member{"fields", members{}})
	}
	return n.jsonValue()
}

func (n *Node) jsonValue() any {
	switch n.Kind {
	case Plain:
		if number, err := strconv.ParseFloat(plainText(n.Value), 64); err == nil && (math.IsNaN(number) || math.IsInf(number, 0)) {
			return plainText(n.Value) // JSON has no such numbers
		}
		return n.Value
	case Unreadable:
		return members{{"unreadable", n.Value}}
	}
	fields, items := members{}, []any{}
	for _, child := range n.Children {
		switch {
		case n.Kind == Instance:
			fields = append(fields, member{child.Step, child.jsonValue()})
		case child.Key != nil:
			items = append(items, members{{"key", child.Key.jsonValue()}, {"value", child.jsonValue()}})
		default:
			items = append(items, child.jsonValue())
		}
	}
	object := members{{"class", n.Class}}
	add := func(wanted bool, name string, value any) {
		if wanted {
			object = append(object, member{name, value})
		}
	}
	add(n.Value != nil, "value", n.Value)
	add(n.Kind != Instance && n.Size >= 0, "size", n.Size)
	add(n.Kind == Instance, "fields", fields)
	add(n.Kind == List, "elements", items)
	add(n.Kind == Map, "entries", items)
	add(n.Repeated, "repeated", true)
	add(n.More && !n.Repeated, "more", true)
	return object
}
