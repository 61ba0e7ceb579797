package plan

import (
	"fmt"

	"github.com/lazysync/lazysync/script"
)

// Exhaustive is the family of the enumerated scripts. A layer generates them, so its one case has no script of its own.
var Exhaustive = script.Family{Name: "Exhaustive", Cases: []script.Case{{
	Name: "exhaustive", Build: func(*script.Builder) {},
	Doc:    "Every operation, from every state that one operation reaches, on two small surfaces in ten placements. It is never timed.",
	Oracle: "Every read and every presented image has the oracle's bytes.",
}}}

// IsExhaustive reports whether w is the case of [Exhaustive].
func (w *Workload) IsExhaustive() bool { return w.Family == Exhaustive.Name }

// NewVerification returns this shard's part of the exhaustive case at depth.
func (p *Plan) NewVerification(depth int) *Workload {
	c := Exhaustive.Cases[0]
	c.Axes = []script.Axis{{Key: "depth"}, {Key: "part"}}
	values := []string{fmt.Sprint(depth), fmt.Sprintf("%d-of-%d", p.Shard.Index, p.Shard.Count)}
	return &Workload{Family: Exhaustive.Name, Variant: script.Variant{Case: c, Values: values}, Depth: depth}
}
