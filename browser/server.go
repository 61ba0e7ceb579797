package browser

import (
	"bytes"
	"crypto/rand"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

//go:embed page/*.html page/*.js page/*.wasm
var embedded embed.FS

func getPageFiles() fs.FS {
	page, _ := fs.Sub(embedded, "page") // the name is valid
	return page
}

// Scripts returns the page's files, by name.
func Scripts() map[string][]byte {
	scripts := map[string][]byte{}
	entries, _ := fs.ReadDir(getPageFiles(), ".") // embedded files can always be read
	for _, entry := range entries {
		scripts[entry.Name()], _ = fs.ReadFile(getPageFiles(), entry.Name())
	}
	return scripts
}

// A server communicates with one page over loopback HTTP. Each HTTP request carries the page's last reply, and the
// HTTP response carries the next request to the page.
type server struct {
	decoder
	url     string
	http    *http.Server
	modules sync.Map // files, by hash

	requests, replies chan []byte
	disconnected      chan struct{}
	markDisconnected  func()
}

func newServer() (*server, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	// token is single-use and loads the page. Only that page receives secret, the prefix of every other path, so no other
	// page or local user can access the server.
	token, secret := "/"+rand.Text(), "/"+rand.Text()
	s := &server{
		url:      "http://" + listener.Addr().String() + token,
		requests: make(chan []byte, 1), replies: make(chan []byte, 1), disconnected: make(chan struct{}),
	}
	s.markDisconnected = sync.OnceFunc(func() { close(s.disconnected) })

	private := http.NewServeMux()
	private.Handle("GET /{file}", http.FileServerFS(getPageFiles()))
	private.HandleFunc("GET /module/{hash}", s.serveModule)
	private.HandleFunc("GET /alive", s.watchPage)
	private.HandleFunc("POST /exchange", s.exchange)
	var isTokenUsed atomic.Bool
	s.http = &http.Server{ReadHeaderTimeout: time.Minute, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Cross-Origin-Opener-Policy", "same-origin")
		w.Header().Set("Cross-Origin-Embedder-Policy", "require-corp")
		switch {
		case !isSameOrigin(r, listener.Addr().String()):
			http.Error(w, "lazysync rejects cross-origin requests", http.StatusForbidden)
		case strings.HasPrefix(r.URL.Path, secret+"/"):
			http.StripPrefix(secret, private).ServeHTTP(w, r)
		// A browser may prefetch a URL while the user is typing.
		case r.URL.Path == token && r.Method == http.MethodGet && r.Header.Get("Sec-Purpose") == "" && !isTokenUsed.Swap(true):
			w.Header().Set("Cache-Control", "no-store")
			_, _ = w.Write(bytes.Replace(Scripts()["index.html"], []byte("SECRET"), []byte(secret), 1)) // a write error causes a timeout in waitForReply
		default:
			http.Error(w, "invalid or used token; open the single-use address that lazysync printed", http.StatusForbidden)
		}
	})}
	go func() { _ = s.http.Serve(listener) }() // Serve returns only after Close
	return s, nil
}

// isSameOrigin checks Origin and Sec-Fetch-Site for every method, and Host to prevent DNS rebinding.
func isSameOrigin(r *http.Request, address string) bool {
	return r.Host == address &&
		slices.Contains([]string{"", "http://" + address}, r.Header.Get("Origin")) &&
		slices.Contains([]string{"", "none", "same-origin"}, r.Header.Get("Sec-Fetch-Site"))
}

// A file is a served module. Its name determines the content type.
type file struct {
	name  string
	bytes []byte
}

func (s *server) serveModule(w http.ResponseWriter, r *http.Request) {
	module, ok := s.modules.Load(r.PathValue("hash"))
	if !ok {
		http.NotFound(w, r)
		return
	}
	http.ServeContent(w, r, module.(file).name, time.Time{}, bytes.NewReader(module.(file).bytes))
}

func (s *server) watchPage(_ http.ResponseWriter, r *http.Request) {
	<-r.Context().Done()
	s.markDisconnected()
}

func (s *server) exchange(w http.ResponseWriter, r *http.Request) {
	reply := bytes.NewBuffer(make([]byte, 0, max(r.ContentLength, 0)+bytes.MinRead))
	if _, err := reply.ReadFrom(r.Body); err != nil {
		s.markDisconnected()
		return
	}
	s.replies <- reply.Bytes()
	select {
	case request := <-s.requests:
		w.Header().Set("Content-Type", "application/octet-stream")
		_, _ = w.Write(request) // watchPage detects a disconnected page
	case <-r.Context().Done():
	}
}

// waitForReply returns the blobs of the page's next reply, and decodes its JSON into value.
func (s *server) waitForReply(value any, timeout time.Duration) ([][]byte, error) {
	// A ticker drops ticks while this process is suspended, so suspended time does not count towards timeout.
	const tickCount = 8
	ticker := time.NewTicker(timeout / tickCount)
	defer ticker.Stop()
	for range tickCount {
		select {
		case reply := <-s.replies:
			return s.decodeReply(reply, value)
		case <-s.disconnected:
			return nil, errors.New("the browser died, or its page was closed")
		case <-ticker.C:
		}
	}
	return nil, fmt.Errorf("the browser did not respond within %v", timeout)
}

func (s *server) decodeReply(reply []byte, value any) ([][]byte, error) {
	text, blobs, err := s.decode(reply)
	if err != nil {
		return nil, err
	}
	var errorReply struct{ Error string }
	if json.Unmarshal(text, &errorReply) == nil && errorReply.Error != "" {
		return nil, errors.New(errorReply.Error)
	}
	return blobs, json.Unmarshal(text, value)
}

func (s *server) sendRequest(request any, blobs [][]byte, reply any, timeout time.Duration) ([][]byte, error) {
	message, err := encodeMessage(request, blobs)
	if err != nil {
		return nil, err
	}
	s.requests <- message
	return s.waitForReply(reply, timeout)
}
