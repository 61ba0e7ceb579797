package browser

import (
	"errors"
	"fmt"
	"os"
	"time"

	"golang.org/x/term"
)

// Manual is the [Options.Browser] value with which the user opens the page in any browser.
const Manual = "manual"

const manualOpenTimeout = 10 * time.Minute

// ErrPageLost means that the page disconnected in [Manual] mode, in which the host cannot reopen the page.
var ErrPageLost = errors.New("browser=manual: the page has disconnected")

// printPageURL prints url to stderr and to the terminal, because go test may buffer output until the test ends.
func printPageURL(url string) {
	message := fmt.Sprintf("# lazysync is waiting for a browser. Open this address, which works once:\n# %s\n", url)
	_, _ = os.Stderr.WriteString(message)
	if terminal, err := os.OpenFile("/dev/tty", os.O_WRONLY, 0); err == nil {
		if !term.IsTerminal(int(os.Stderr.Fd())) {
			_, _ = terminal.WriteString(message)
		}
		_ = terminal.Close()
	}
}
