package command

import (
	"bytes"
	"fmt"
	"net"
	"regexp"
	"strings"
)

var (
	binPlaceholder  = regexp.MustCompile(`(?i)\{[\w.-]*bin\}`)
	portPlaceholder = regexp.MustCompile(`(?i)\{port(:[\w.-]+)?\}`)
	// Other text in braces is passed to the program unchanged.
	placeholder = regexp.MustCompile(binPlaceholder.String() + "|" + portPlaceholder.String() + `|\{dir\}|\{catalog\}`)
)

// placeholderValues holds the substitutions for one execution.
type placeholderValues struct {
	program, directory, catalog string
	ports                       map[string]int // by placeholder
}

// listen binds the port of the placeholder name, first assigning a free port if name has none.
func (v *placeholderValues) listen(name string) (net.Listener, error) {
	name = strings.ToLower(name)
	listener, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", v.ports[name]))
	if err == nil {
		v.ports[name] = listener.Addr().(*net.TCPAddr).Port
	}
	return listener, err
}

// allocatePorts assigns a free port to each unassigned port placeholder in text. The ports are unbound on return.
func (v *placeholderValues) allocatePorts(text string) error {
	for _, name := range portPlaceholder.FindAllString(strings.ToLower(text), -1) {
		if v.ports[name] == 0 {
			listener, err := v.listen(name)
			if err != nil {
				return err
			}
			defer func() { _ = listener.Close() }() // deferred, so that the assigned ports are distinct
		}
	}
	return nil
}

func (v *placeholderValues) expand(text string) string {
	return placeholder.ReplaceAllStringFunc(text, func(name string) string {
		switch name = strings.ToLower(name); {
		case name == "{dir}":
			return v.directory
		case name == "{catalog}":
			return v.catalog
		case portPlaceholder.MatchString(name):
			return fmt.Sprint(v.ports[name])
		}
		return v.program
	})
}

// restorePlaceholders replaces the directory, program and ports in output with placeholders, so that executions can be compared.
func (v *placeholderValues) restorePlaceholders(output []byte) []byte {
	output = bytes.ReplaceAll(output, []byte(v.directory), []byte("{dir}"))
	output = bytes.ReplaceAll(output, []byte(v.program), []byte("{bin}"))
	for name, port := range v.ports {
		output = regexp.MustCompile(fmt.Sprintf(`(127\.0\.0\.1:|localhost:|(?i:port) )%d\b`, port)).ReplaceAll(output, []byte("${1}"+name))
	}
	return output
}
