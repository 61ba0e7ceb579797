package main

import (
	"fmt"
	"go/ast"
	"go/constant"
	"go/parser"
	"go/token"
	"go/types"
	"regexp"
	"strings"
)

type namedValue struct {
	name  string
	value uint64
}

var wordStart = regexp.MustCompile(`([a-z0-9])([A-Z])|([A-Z])([A-Z][a-z])`)

// readConstants returns the exported integer constants of Go files that import nothing,
// under UPPER_SNAKE names.
func readConstants(paths ...string) ([]namedValue, error) {
	fileSet := token.NewFileSet()
	var files []*ast.File
	for _, path := range paths {
		file, err := parser.ParseFile(fileSet, path, nil, 0)
		if err != nil {
			return nil, err
		}
		files = append(files, file)
	}
	pkg, err := new(types.Config).Check("", fileSet, files, nil)
	if err != nil {
		return nil, err
	}
	var values []namedValue
	for _, name := range pkg.Scope().Names() {
		if c, ok := pkg.Scope().Lookup(name).(*types.Const); ok && c.Exported() && c.Val().Kind() == constant.Int {
			value, _ := constant.Uint64Val(c.Val())
			values = append(values, namedValue{strings.ToUpper(wordStart.ReplaceAllString(name, "$1${3}_$2$4")), value})
		}
	}
	return values, nil
}

func formatConstants(values []namedValue, comment, format string) []byte {
	text := fmt.Appendf(nil, "%s %s\n\n", comment, generatedNotice)
	for _, v := range values {
		text = fmt.Appendf(text, format, v.name, v.value)
	}
	return text
}
