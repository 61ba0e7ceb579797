package main

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/lazysync/lazysync/cases"
)

const caseListMarker = "<!-- The rest of this page is generated from cases/. -->\n"

// replaceCaseList returns page with the text after caseListMarker replaced by the generated case list.
func replaceCaseList(page []byte) []byte {
	text, _, _ := bytes.Cut(page, []byte(caseListMarker))
	text = append(text, caseListMarker...)
	for _, family := range cases.Families() {
		text = fmt.Appendf(text, "\n## %s\n\n| Case | Workload | Expected result |\n|---|---|---|\n", family.Name)
		for _, c := range family.Cases {
			name := "`" + c.Name + "`"
			for _, axis := range c.Axes {
				name += fmt.Sprintf("<br>%s: %s", axis.Key, strings.Join(axis.Values, ", "))
			}
			text = fmt.Appendf(text, "| %s | %s | %s |\n", name, c.Doc, c.Oracle)
		}
	}
	return text
}
