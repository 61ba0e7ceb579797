// Package wat assembles the project's WAT with wabt, after expanding these extensions: named constants, record layouts
// and, because wazero does not inline, macros.
//
//	(@const NAME 4096)          NAME is replaced wherever it occurs, as in offset=NAME
//	(@record VIEW LOCK NEXT)    VIEW_LOCK is 0, VIEW_NEXT is 4 and VIEW_BYTES is 8
//	(@define (@name $a) body)   (@name x) is replaced by body, with x for $a
//	(@bytes NAME "a" "\00")     a passive data segment; NAME is its index and NAME_BYTES its length
//	(@custom "name" "a" "b")    a custom section, as in the annotations proposal
//
// A macro may evaluate an argument twice, so arguments must have no side effects.
package wat

import (
	"fmt"
	"regexp"
	"strings"
)

// A Node is an atom, or a list if Atom is empty.
type Node struct {
	Atom     string
	Children []*Node
	File     string
	Line     int
}

// Head returns the first atom of a list.
func (n *Node) Head() string {
	if len(n.Children) == 0 {
		return ""
	}
	return n.Children[0].Atom
}

func (n *Node) String() string {
	if n.Atom != "" {
		return n.Atom
	}
	parts := make([]string, len(n.Children))
	for i, child := range n.Children {
		parts[i] = child.String()
	}
	return "(" + strings.Join(parts, " ") + ")"
}

func (n *Node) errorf(format string, values ...any) error {
	return fmt.Errorf("%s:%d: %s", n.File, n.Line, fmt.Sprintf(format, values...))
}

var token = regexp.MustCompile(`;;.*|"(?:\\.|[^"\\])*"|[()\n]|[^\s()]+`)

// Parse returns the top-level forms of a file.
func Parse(file, text string) ([]*Node, error) {
	stack := []*Node{{}}
	line := 1
	for _, word := range token.FindAllString(text, -1) {
		node, parent := &Node{File: file, Line: line}, stack[len(stack)-1]
		switch {
		case word == "\n":
			line++
		case strings.HasPrefix(word, ";;"):
		case word == "(":
			parent.Children = append(parent.Children, node)
			stack = append(stack, node)
		case word == ")" && len(stack) == 1:
			return nil, node.errorf("unmatched )")
		case word == ")":
			stack = stack[:len(stack)-1]
		default:
			node.Atom = word
			parent.Children = append(parent.Children, node)
		}
	}
	if len(stack) > 1 {
		return nil, stack[1].errorf("unmatched (")
	}
	return stack[0].Children, nil
}
