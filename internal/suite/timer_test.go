package suite

import (
	"testing"
	"time"

	"github.com/lazysync/lazysync/cases"
	"github.com/lazysync/lazysync/internal/check"
	"github.com/lazysync/lazysync/internal/host"
	"github.com/lazysync/lazysync/internal/plan"
	"github.com/lazysync/lazysync/internal/settings"
	"github.com/lazysync/lazysync/wasmhost"
)

func TestNoSlotOfAVeryLongTrialOutlastsTheTimeout(t *testing.T) {
	const frameTime = 100 * time.Microsecond
	p, err := plan.New(settings.New(), cases.Families())
	if err != nil {
		t.Fatal(err)
	}
	compiled, err := check.Compile(p.ListWorkloads()[0])
	if err != nil {
		t.Fatal(err)
	}
	checker := check.NewChecker(settings.Wat, p.Settings, func() (host.Host, error) { return wasmhost.New(), nil })
	sizer := &timer{layer: NewLayer(p, checker, nil), trace: compiled.Trace, nsPerFrame: float64(frameTime)}
	for _, options := range []plan.MeasureOptions{{Time: 10 * time.Hour}, {Frames: 1_000_000_000}, {Frames: 999_999_937}} {
		if spec := sizer.sizeTrial(options); time.Duration(spec.blockFrames)*frameTime > p.Timeout/2 {
			t.Errorf("with %+v a block has %d frames of %v; the timeout is %v", options, spec.blockFrames, frameTime, p.Timeout)
		}
	}
}
