package wat

import (
	"encoding/hex"
	"regexp"
	"strconv"
)

type expander struct {
	constants map[string]string
	macros    map[string]*Node
	err       error
}

// expandMacros removes the definitions from forms, and applies them to the rest.
func expandMacros(forms []*Node) ([]*Node, error) {
	e := &expander{constants: map[string]string{}, macros: map[string]*Node{}}
	var remainingForms []*Node
	for _, form := range forms {
		switch form.Head() {
		case "@const":
			e.define(form, form.Children[1].Atom, form.Children[2].Atom)
		case "@record":
			prefix, fields := form.Children[1].Atom+"_", form.Children[2:]
			for i, field := range fields {
				e.define(form, prefix+field.Atom, strconv.Itoa(4*i))
			}
			e.define(form, prefix+"BYTES", strconv.Itoa(4*len(fields)))
		case "@bytes":
			name, content := form.Children[1].Atom, form.Children[2:]
			e.define(form, name, "$"+name)
			e.define(form, name+"_BYTES", strconv.Itoa(len(decodeStrings(content))))
			segment := *form
			segment.Children = append([]*Node{{Atom: "data"}, {Atom: name}}, content...)
			remainingForms = append(remainingForms, &segment)
		case "@define":
			e.macros[form.Children[1].Head()] = form
		default:
			remainingForms = append(remainingForms, form)
		}
	}
	expandedForms := e.expandNodes(remainingForms, nil)
	return expandedForms, e.err
}

var escape = regexp.MustCompile(`\\(?:[[:xdigit:]]{2}|["\\])`)

// decodeStrings returns the bytes of string literals, joined.
func decodeStrings(literals []*Node) (content []byte) {
	for _, literal := range literals {
		content = append(content, escape.ReplaceAllFunc([]byte(literal.Atom[1:len(literal.Atom)-1]), func(sequence []byte) []byte {
			if value, err := hex.AppendDecode(nil, sequence[1:]); err == nil {
				return value
			}
			return sequence[1:]
		})...)
	}
	return content
}

func (e *expander) define(form *Node, name, value string) {
	if _, isDefined := e.constants[name]; isDefined {
		e.err = form.errorf("%s is defined twice", name)
	}
	e.constants[name] = value
}

func (e *expander) expandNodes(nodes []*Node, arguments map[string][]*Node) []*Node {
	var expandedNodes []*Node
	for _, node := range nodes {
		expandedNodes = append(expandedNodes, e.expandNode(node, arguments)...)
	}
	return expandedNodes
}

var constantUse = regexp.MustCompile(`^(offset=)?([A-Z][A-Z0-9_]*)$`)

func (e *expander) expandNode(node *Node, arguments map[string][]*Node) []*Node {
	if argument, ok := arguments[node.Atom]; ok {
		return argument
	}
	expandedNode := *node
	if use := constantUse.FindStringSubmatch(node.Atom); use != nil {
		value, ok := e.constants[use[2]]
		if !ok {
			e.err = node.errorf("%s is not defined", use[2])
		}
		expandedNode.Atom = use[1] + value
	}
	macro := e.macros[node.Head()]
	if argumentNodes := arguments[node.Head()]; len(argumentNodes) == 1 { // a macro's name may be an argument
		macro = e.macros[argumentNodes[0].Atom]
	}
	if macro == nil {
		expandedNode.Children = e.expandNodes(node.Children, arguments)
		return []*Node{&expandedNode}
	}
	parameters, actualArguments := macro.Children[1].Children[1:], node.Children[1:]
	if len(parameters) != len(actualArguments) {
		e.err = node.errorf("macro %s got %d arguments, expected %d", node.Head(), len(actualArguments), len(parameters))
		return nil
	}
	bound := map[string][]*Node{}
	for i, parameter := range parameters {
		bound[parameter.Atom] = e.expandNode(actualArguments[i], arguments)
	}
	return e.expandNodes(macro.Children[2:], bound)
}
