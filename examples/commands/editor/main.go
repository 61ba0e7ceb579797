// Command editor is an example program under test. It replaces OLD with NEW in FILE, and prints the count as JSON.
package main

import (
	"bytes"
	"encoding/json"
	"log"
	"os"
	"time"
)

func main() {
	if len(os.Args) != 4 {
		log.Fatal("usage: editor FILE OLD NEW")
	}
	path, oldText, replacement := os.Args[1], []byte(os.Args[2]), []byte(os.Args[3])
	text, err := os.ReadFile(path)
	if err == nil {
		err = os.WriteFile(path, bytes.ReplaceAll(text, oldText, replacement), 0o644)
	}
	if err == nil {
		err = json.NewEncoder(os.Stdout).Encode(map[string]any{"at": time.Now(), "data": map[string]int{"replaced": bytes.Count(text, oldText)}})
	}
	if err != nil {
		log.Fatal(err)
	}
}
