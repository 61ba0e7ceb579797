package command

import "testing"

func TestPlaceholdersRoundTrip(t *testing.T) {
	v := placeholderValues{"/bin/tool", "/data", "/catalog", map[string]int{"{port}": 4000, "{port:api}": 400}}
	expandedText := v.expand("{My_Bin} {dir}/a {catalog} localhost:{port} port {PORT:api} 4000 {other}")
	if expected := "/bin/tool /data/a /catalog localhost:4000 port 400 4000 {other}"; expandedText != expected {
		t.Errorf("expanded text is %q, expected %q", expandedText, expected)
	}
	if actual, expected := string(v.restorePlaceholders([]byte(expandedText))), "{bin} {dir}/a /catalog localhost:{port} port {port:api} 4000 {other}"; actual != expected {
		t.Errorf("restored text is %q, expected %q", actual, expected)
	}
}

func TestAllocatePortsAssignsOnePortPerName(t *testing.T) {
	v := placeholderValues{ports: map[string]int{}}
	if err := v.allocatePorts("{port} {port:a} {PORT:A}"); err != nil || len(v.ports) != 2 || v.ports["{port}"] == v.ports["{port:a}"] {
		t.Errorf("ports are %v with error %v, expected two distinct ports", v.ports, err)
	}
}
