package paired_test

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/lazysync/lazysync/paired"
)

func ExampleCompare() {
	sorted, index := make([]int, 100_000), 0
	sorted[len(sorted)-1] = 1
	check := func() error {
		if index != len(sorted)-1 {
			return fmt.Errorf("found %d", index)
		}
		return nil
	}
	results, err := paired.Compare(paired.Options{Budget: time.Minute},
		paired.Func{Name: "scan", Run: func() { index = slices.Index(sorted, 1) }, Check: check},
		paired.Func{Name: "bisect", Run: func() { index, _ = slices.BinarySearch(sorted, 1) }, Check: check},
		paired.Func{Name: "guess", Run: func() { index = len(sorted) / 2 }, Check: check})
	fmt.Println(results[0].Name, results[0].Kind, err)
	fmt.Println(results[1])
	// Output:
	// bisect faster <nil>
	// guess: INVALID: found 50000
}

// A caller that runs its own trials passes their log ratios to a Rule.
func ExampleRule_Judge() {
	var trials []float64
	for _, ratio := range []float64{1.021, 1.019, 1.024, 1.018, 1.020, 1.031, 1.017, 1.022, 1.020, 1.019, 1.023} {
		trials = append(trials, math.Log(ratio))
	}
	limit := 5.0
	verdict := paired.Rule{MaxSlowdownPct: &limit}.Judge(trials)
	fmt.Println(verdict, verdict.Gate)
	// Output: slower (+2.13%, from +1.54% to +2.71%, 11 trials) passed
}
