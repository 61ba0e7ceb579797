package main

import (
	"fmt"
	"os"

	"golang.org/x/term"

	"github.com/lazysync/lazysync/internal/report"
)

// showProgress rewrites one line of a terminal, and does nothing where standard error is not one.
// Empty text clears the line.
func (a *app) showProgress(format string, values ...any) {
	file, ok := a.stderr.(*os.File)
	if !ok {
		return
	}
	if width, _, err := term.GetSize(int(file.Fd())); err == nil {
		_, _ = fmt.Fprintf(file, "\r\x1b[K%.*s", max(width-1, 40), report.EscapeControls(fmt.Sprintf(format, values...)))
	}
}
