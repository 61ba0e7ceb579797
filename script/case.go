package script

import (
	"fmt"
	"image"
	"slices"
	"strings"
)

// A Case is a named workload.
type Case struct {
	Name string
	// Doc describes the workload in one sentence, and Oracle describes the expected result.
	Doc, Oracle string
	// Axes are the case's parameters. Each combination of their values is a variant.
	Axes  []Axis
	Build func(*Builder)
}

// A Family groups the cases of one benchmark and its correctness test.
type Family struct {
	Name  string
	Cases []Case
}

// An Axis is one parameter of a case. Values[0] is the representative value.
type Axis struct {
	Key    string
	Values []string
}

// A Variant is a case with a value for each of its axes.
type Variant struct {
	Case
	Values []string
}

// Variants returns every variant, the representative one first.
func (c Case) Variants() []Variant {
	variants := []Variant{{Case: c}}
	for _, axis := range c.Axes {
		var extendedVariants []Variant
		for _, v := range variants {
			for _, value := range axis.Values {
				extendedVariants = append(extendedVariants, Variant{c, append(slices.Clone(v.Values), value)})
			}
		}
		variants = extendedVariants
	}
	return variants
}

// String returns the name that tests and benchmarks use, such as "x87-heap/bytes=8/path=uop".
func (v Variant) String() string {
	parts := []string{v.Name}
	for i, axis := range v.Axes {
		parts = append(parts, axis.Key+"="+v.Values[i])
	}
	return strings.Join(parts, "/")
}

// A Scale sets the size of the script to build.
type Scale struct {
	Size image.Point // of a render target
	// Long emits every frame of a long sequence instead of a few weighted frames.
	Long bool
}

// Trace builds the variant's script and unrolls it.
func (v Variant) Trace(scale Scale) (*Trace, error) {
	b := &Builder{Scale: scale, builderState: &builderState{variant: v, state: newState()}}
	b.ops = &b.script.Setup
	v.Build(b)
	if b.err != nil {
		return nil, fmt.Errorf("case %v: %w", v, b.err)
	}
	trace, err := b.script.Unroll()
	if err != nil {
		return nil, fmt.Errorf("case %v: %w", v, err)
	}
	return trace, nil
}
