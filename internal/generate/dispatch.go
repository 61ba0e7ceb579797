package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/lazysync/lazysync/internal/abi"
)

// generateDispatch returns the WAT for the driver's imports of the artifact's exports, and for $invoke_export, which calls
// the export that an instruction specifies.
func generateDispatch() []byte {
	text := fmt.Appendf(nil, ";; %s\n\n", generatedNotice)
	var labels []string
	for _, e := range abi.Exports {
		text = fmt.Appendf(text, "(import \"artifact\" %q (func $%[1]s%s (result i32)))\n",
			e.Name, strings.Repeat(" (param i32)", len(e.Params)))
		labels = append(labels, "$"+e.Name)
	}
	text = append(text, "\n(func $invoke_export (param $instruction i32) (result i32)\n"...)
	for _, label := range slices.Backward(labels) {
		text = fmt.Appendf(text, "  (block %s\n", label)
	}
	text = fmt.Appendf(text, "  (br_table %s\n    (i32.load8_u offset=INSTRUCTION_EXPORT (local.get $instruction)))", strings.Join(labels, " "))
	for _, e := range abi.Exports {
		text = fmt.Appendf(text, ")\n  (return (call $%s", e.Name)
		for i := range e.Params {
			text = fmt.Appendf(text, " (@operand %d)", i)
		}
		text = append(text, "))"...)
	}
	return append(text, ")\n"...)
}
