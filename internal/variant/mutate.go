package variant

import (
	"fmt"
	"path"
	"slices"

	"github.com/lazysync/lazysync/internal/wat"
)

// syncFiles hold the reference's synchronisation logic.
var syncFiles = []string{"barrier.wat", "view.wat", "upload.wat", "draw.wat", "surface.wat", "translate.wat", "threads.wat", "masked.wat"}

var offByOneComparisons = map[string]string{
	"i32.lt_u": "i32.le_u", "i32.le_u": "i32.lt_u", "i32.gt_u": "i32.ge_u", "i32.ge_u": "i32.gt_u",
	"i32.lt_s": "i32.le_s", "i32.le_s": "i32.lt_s", "i32.gt_s": "i32.ge_s", "i32.ge_s": "i32.gt_s",
}

// A Mutant is the reference with one mechanical change.
type Mutant struct {
	// Name stays the same when other functions change.
	Name string
	Wasm []byte
}

// GenerateMutants returns each mutant of the synchronisation logic that compiles, if isSelected is true for its name.
// A mutation removes a call, negates a condition, or shifts a bound by one.
func GenerateMutants(root string, isSelected func(name string) bool) ([]Mutant, error) {
	sources, err := ReadSources(root, "reference")
	if err != nil {
		return nil, err
	}
	forms, err := sources.Parse()
	if err != nil {
		return nil, err
	}
	var mutants []Mutant
	for _, form := range forms {
		if !slices.Contains(syncFiles, path.Base(form.File)) {
			continue
		}
		occurrences := map[string]int{}
		walkNodes(form, func(node *wat.Node) {
			change, mutatedNode := mutateNode(node)
			if change == "" {
				return
			}
			occurrences[change]++
			name := fmt.Sprintf("%s/%s/%d", getFormName(form), change, occurrences[change])
			if !isSelected(name) {
				return
			}
			originalNode := *node
			*node = mutatedNode
			wasm, err := wat.Assemble(forms)
			*node = originalNode
			if err == nil {
				mutants = append(mutants, Mutant{name, wasm})
			}
		})
	}
	return mutants, nil
}

func walkNodes(node *wat.Node, visit func(*wat.Node)) {
	visit(node)
	for _, child := range node.Children {
		walkNodes(child, visit)
	}
}

func getFormName(form *wat.Node) string {
	switch name := form.Children[1]; {
	case name.Atom != "":
		return name.Atom[1:]
	case name.Head() == "export":
		return name.Children[1].Atom[1 : len(name.Children[1].Atom)-1]
	default:
		return name.Head()
	}
}

func newList(head string, children ...*wat.Node) *wat.Node {
	return &wat.Node{Children: append([]*wat.Node{{Atom: head}}, children...)}
}

// mutateNode returns the name of the mutation that applies to node, or "", and the mutated node.
func mutateNode(node *wat.Node) (string, wat.Node) {
	children := slices.Clone(node.Children)
	negateCondition := func(condition int) (string, wat.Node) {
		children[condition] = newList("i32.eqz", children[condition])
		return "flip", wat.Node{Children: children}
	}
	switch head := node.Head(); {
	case head == "call":
		return "drop-" + children[1].Atom[1:], *newList("nop")
	case head == "if":
		return negateCondition(slices.IndexFunc(children, func(n *wat.Node) bool { return n.Head() == "then" }) - 1)
	case head == "br_if" || head == "select":
		return negateCondition(len(children) - 1)
	case head == "@refuse_if" || head == "@return_false_if":
		return negateCondition(1)
	case offByOneComparisons[head] != "":
		return "bound", *newList(offByOneComparisons[head], children[1:]...)
	}
	return "", wat.Node{}
}
