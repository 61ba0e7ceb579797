package check

import (
	"fmt"
	"image"
	"image/draw"
	"slices"
	"strings"

	"github.com/lazysync/lazysync/internal/abi"
	"github.com/lazysync/lazysync/internal/artifact"
	"github.com/lazysync/lazysync/internal/evidence"
	"github.com/lazysync/lazysync/internal/host"
	"github.com/lazysync/lazysync/internal/program"
	"github.com/lazysync/lazysync/oracle"
	"github.com/lazysync/lazysync/script"
)

// An Arm is the result of one artifact under one policy, with what is needed to run it again.
type Arm struct {
	*evidence.Arm
	Layer    string
	Workload *CompiledWorkload
	Artifact *Subject
	Policy   script.Policy
	// Program is the checking program. It is nil if the arm is UNSUPPORTED without having run.
	Program *program.Program
	// ReadsRGBA is the readback setting "rgba".
	ReadsRGBA bool

	// Stopped marks a script that did not reach its end, because of a trap, a hang or a failed call.
	Stopped bool
	// Counts is for the steady cycle of the checking run, and ExpectedReadbacks is the case's number for it.
	Counts            program.Counts
	ExpectedReadbacks int

	// Transfers is for the whole checking run. It is nil unless the arm passed with the same counts under each schedule.
	Transfers *evidence.Transfers

	bandCount           int // 0 until it is first needed
	hasCountedTransfers bool
}

// Title names the arm for a reader.
func (a *Arm) Title() string { return a.Workload.Key(a.Layer).Title(a.ArmID) }

// NewInstance returns an instance of one build of the arm's artifact, for p. A scheduleSeed of 0 delays no thread.
func (a *Arm) NewInstance(build artifact.Build, p *program.Program, scheduleSeed uint32) host.Instance {
	return host.Instance{Link: a.Artifact.getLink(build), Image: p.Image(a.Policy, scheduleSeed), RGBA: a.ReadsRGBA}
}

// RecordStub adds the import of a LogStub record to a.Stubs, and ignores any other record.
func (a *Arm) RecordStub(record program.Record) {
	if record.Kind != abi.LogStub {
		return
	}
	if name := a.Artifact.StubName(int(record.Value)); !slices.Contains(a.Stubs, name) {
		a.Stubs = append(a.Stubs, name)
	}
}

// A Finding is a status other than PASS, with its reason.
type Finding struct {
	Status evidence.Status
	oracle.Difference
	// IsTierMiss marks correct results for which another x86 tier ran than the script selected.
	IsTierMiss bool

	capability      string
	missingStubs    []string
	stopped, isHang bool
}

func newFinding(status evidence.Status, format string, values ...any) *Finding {
	return &Finding{Status: status, Lines: strings.Split(fmt.Sprintf(format, values...), "\n")}
}

// NewMismatch returns the INVALID finding for difference, or nil if difference is nil.
func NewMismatch(difference *oracle.Difference) *Finding {
	if difference == nil {
		return nil
	}
	return &Finding{Status: evidence.Invalid, Difference: *difference}
}

func (a *Arm) storeFinding(f *Finding) {
	a.Status, a.Reason, a.Capability, a.MissingStubs, a.Stopped = f.Status, f.Lines, f.capability, f.missingStubs, f.stopped
	a.Result, a.FellBack, a.NeverDeferred, a.Transfers, a.ExactTransfers = "", false, false, nil, nil
	if f.Expected != nil {
		a.Images = map[string]image.Image{
			"want": f.Expected, "got": f.Got, "diff": f.Diff, "want-detail": cropAround(f.Expected, f.FirstPixel), "got-detail": cropAround(f.Got, f.FirstPixel),
		}
	}
}

// cropAround returns the part of source around pixel. A whole image is too large for a report.
func cropAround(source image.Image, pixel image.Point) image.Image {
	size, limit := image.Pt(48, 36), source.Bounds().Max
	corner := image.Pt(max(0, min(pixel.X-size.X/3, limit.X-size.X)), max(0, min(pixel.Y-size.Y/3, limit.Y-size.Y)))
	cropped := image.NewRGBA(image.Rectangle{corner, corner.Add(size)}.Intersect(source.Bounds()))
	draw.Draw(cropped, cropped.Rect, source, corner, draw.Src)
	return cropped
}
