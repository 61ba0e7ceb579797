package publish

import (
	"cmp"
	"os"
	"os/user"
	"regexp"
	"strings"
	"sync"
)

var (
	pathPattern = regexp.MustCompile(`(^|[\s="'(:])(?:~?/|[A-Za-z]:[\\/]|\\\\)[^\s"')]*`)
	wordPattern = regexp.MustCompile(`[\pL\pN_.-]+`)
)

var getLocalNames = sync.OnceValue(func() map[string]string {
	names := map[string]string{}
	if host, err := os.Hostname(); err == nil {
		names[strings.ToLower(host)] = "HOST"
	}
	if current, err := user.Current(); err == nil {
		names[strings.ToLower(current.Username[strings.LastIndexByte(current.Username, '\\')+1:])] = "USER"
	}
	return names
})

// redactName replaces paths, and this machine's user and host names, in a user-defined name.
func redactName(name string) string {
	return wordPattern.ReplaceAllStringFunc(pathPattern.ReplaceAllString(name, "${1}PATH"), func(w string) string {
		return cmp.Or(getLocalNames()[strings.ToLower(w)], w)
	})
}
