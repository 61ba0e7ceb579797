package report

import (
	"bytes"
	"image/color"
	"regexp"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgsvg"

	"github.com/lazysync/lazysync/internal/clock"
	"github.com/lazysync/lazysync/paired"
)

// A strip is one row of a chart: every observation of one arm, in nanoseconds.
type strip struct {
	label string
	times []float64
}

// strips is a strip chart. Marks differ by shape and use the page's text colour.
type strips []strip

const stripHeight = 19

// Plot implements [plot.Plotter].
func (s strips) Plot(c draw.Canvas, p *plot.Plot) {
	toX, toY := p.Transforms(&c)
	thinLine, thickLine := draw.LineStyle{Color: color.Black, Width: 0.5}, draw.LineStyle{Color: color.Black, Width: 1.5}
	for i, row := range s {
		y, median := toY(float64(len(s)-1-i)), toX(paired.Median(row.times))
		c.StrokeLine2(draw.LineStyle{Color: color.NRGBA{A: 24}, Width: 12}, toX(0), y, median, y)
		c.StrokeLine2(thinLine, toX(slices.Min(row.times)), y, toX(slices.Max(row.times)), y)
		if interval, exists := ComputeMedianInterval(row.times); exists {
			low, high := toX(interval.Low), toX(interval.High)
			c.StrokeLines(thinLine, []vg.Point{{X: low, Y: y - 5}, {X: high, Y: y - 5}, {X: high, Y: y + 5}, {X: low, Y: y + 5}, {X: low, Y: y - 5}})
		}
		c.StrokeLine2(thickLine, median, y-7.5, median, y+7.5)
		for j, time := range row.times {
			c.DrawGlyph(draw.GlyphStyle{Color: color.NRGBA{A: 160}, Radius: 1.5, Shape: draw.CircleGlyph{}}, vg.Point{X: toX(time), Y: y + vg.Length(j%3-1)*2.5})
		}
	}
}

var (
	svgStart         = regexp.MustCompile(`(?s)^.*?<svg[^>]*(viewBox="[^"]*")[^>]*>`)
	redundantSVGText = regexp.MustCompile(`(\.\d\d)\d+|font-[a-z]+:[^;"]*;?`)
)

// renderSVG returns the chart as an svg element that inherits its size, font and colour from the page.
func (s strips) renderSVG() ([]byte, error) {
	p := plot.New()
	p.BackgroundColor = nil
	p.Add(s)
	var labels []string
	for _, row := range slices.Backward(s) {
		labels, p.X.Max = append(labels, row.label), max(p.X.Max, 1.04*slices.Max(row.times))
	}
	p.NominalY(labels...)
	p.X.Min, p.Y.Min, p.Y.Max = 0, -0.6, float64(len(s))-0.5
	p.X.Tick.Marker = plot.TickerFunc(computeTimeTicks)
	for _, axis := range []*plot.Axis{&p.X, &p.Y} {
		axis.Tick.Label.Font.Variant, axis.Tick.Label.Font.Size, axis.Padding = "Sans", 10, 3
	}
	canvas := vgsvg.New(290, vg.Length(24+stripHeight*len(s)))
	p.Draw(draw.Crop(draw.New(canvas), 2, -6, 0, 0))
	var text bytes.Buffer
	_, err := canvas.WriteTo(&text)
	svg := svgStart.ReplaceAll(text.Bytes(), []byte(`<svg $1 aria-hidden="true">`))
	return bytes.ReplaceAll(redundantSVGText.ReplaceAll(svg, []byte("$1")), []byte("#000000"), []byte("currentColor")), err
}

func computeTimeTicks(minTime, maxTime float64) (ticks []plot.Tick) {
	for _, tick := range (plot.DefaultTicks{}).Ticks(minTime, maxTime) {
		if tick.Value == 0 {
			ticks = append(ticks, plot.Tick{Label: "0"})
		} else if !tick.IsMinor() {
			ticks = append(ticks, plot.Tick{Value: tick.Value, Label: clock.FormatDuration(tick.Value)})
		}
	}
	return ticks
}
