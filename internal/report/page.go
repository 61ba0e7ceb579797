package report

import (
	"bytes"
	_ "embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"os"
	"path"
	"runtime"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/lazysync/lazysync/internal/clock"
	"github.com/lazysync/lazysync/internal/evidence"
	"github.com/lazysync/lazysync/paired"
)

//go:embed page.html
var pageText string

//go:embed page.css
var pageStyle string

var pageTemplate = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Funcs(template.FuncMap{
		"style": func() template.CSS { return template.CSS(pageStyle) }, "listRemarks": ListRemarks, "formatMetadata": FormatMetadata, "formatStatus": formatStatus,
		"rssNote":  func() string { return rssNote },
		"boundary": func(name string) string { return evidence.Boundaries[name] },
	}).Parse(pageText))
})

// A page is the data for pageTemplate.
type page struct {
	overview
	Layers, Arms []string
	Grid         []*family
	Sections     []*section
}

// A family is the part of the status grid for one case family.
type family struct {
	Name string
	Rows []*gridRow
	// Counts has the number of arms with each status.
	Counts map[evidence.Status]int
}

// A gridRow has a case's arm for each layer and arm name, or nil.
type gridRow struct {
	Case  string
	Cells []*evidence.Arm
}

// A section has the timed cases of one layer.
type section struct {
	Layer, Boundary, GL string
	// Columns is the table of all statistics. Its first row is the header.
	Columns [][]string
	Cards   []*caseCard
}

// A caseCard is one timed case.
type caseCard struct {
	*evidence.CaseRun
	Chart template.HTML
	Table [][]string
	rows  [][]string // this case's rows in section.Columns
}

func (o overview) renderPage() ([]byte, error) {
	p := &page{overview: o, Arms: o.listArmNames()}
	for _, result := range o.Results {
		if !slices.Contains(p.Layers, result.Layer) {
			p.Layers = append(p.Layers, result.Layer)
		}
	}
	p.fillGrid()
	if err := p.fillSections(); err != nil {
		return nil, err
	}
	var html bytes.Buffer
	err := pageTemplate().Execute(&html, p)
	return html.Bytes(), err
}

func (p *page) fillGrid() {
	families, rows := map[string]*family{}, map[evidence.Key]*gridRow{}
	for _, result := range p.Results {
		f, key := families[result.Family], evidence.Key{Family: result.Family, Case: result.Case}
		if f == nil {
			f = &family{Name: result.Family, Counts: map[evidence.Status]int{}}
			families[f.Name], p.Grid = f, append(p.Grid, f)
		}
		if rows[key] == nil {
			rows[key] = &gridRow{result.Case, make([]*evidence.Arm, len(p.Layers)*len(p.Arms))}
			f.Rows = append(f.Rows, rows[key])
		}
		for _, arm := range result.Arms {
			if arm.Subject == evidence.Candidate {
				rows[key].Cells[slices.Index(p.Layers, result.Layer)*len(p.Arms)+slices.Index(p.Arms, arm.Name)] = arm
				f.Counts[arm.Status]++
			}
		}
	}
}

// HasInvalid reports whether the family has an INVALID arm. The page then expands the family's grid.
func (f *family) HasInvalid() bool { return f.Counts[evidence.Invalid] > 0 }

func (p *page) fillSections() error {
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for _, result := range p.Results {
		if result.Boundary == "" {
			continue
		}
		i := slices.IndexFunc(p.Sections, func(s *section) bool { return s.Layer == result.Layer && s.Boundary == result.Boundary })
		if i < 0 {
			i, p.Sections = len(p.Sections), append(p.Sections, &section{Layer: result.Layer, Boundary: result.Boundary, GL: p.Run.GL(result.Layer)})
		}
		c := &caseCard{CaseRun: result}
		p.Sections[i].Cards = append(p.Sections[i].Cards, c)
		group.Go(c.buildChartAndTable)
	}
	err := group.Wait()
	for _, s := range p.Sections {
		s.Columns = [][]string{{"case", "arm", "status"}}
		for _, h := range selectHeadings(s.Cards[0].CaseRun) {
			s.Columns[0] = append(s.Columns[0], h.text)
		}
		for _, c := range s.Cards {
			s.Columns = append(s.Columns, c.rows...)
		}
	}
	return err
}

func (c *caseCard) buildChartAndTable() error {
	var chart strips
	c.Table = [][]string{{"arm", "median", "range", "95% interval", "n", "× floor", "against eager"}}
	for _, arm := range c.Arms {
		label := arm.Name
		if arm.IsBaseline() {
			label = arm.Subject + " " + label
		}
		c.rows = append(c.rows, append([]string{c.Case, label, formatStatus(arm)}, formatCells(selectHeadings(c.CaseRun), c.CaseRun, arm.ArmID)...))
		times := c.Times(arm.ArmID)
		if times == nil {
			c.Table = append(c.Table, []string{label, formatStatus(arm), "-", "-", "-", "-", "-"})
			continue
		}
		chart = append(chart, strip{fmt.Sprintf("%.24s", collapseWhitespace(label)), times})
		bounds := "-"
		if interval, exists := ComputeMedianInterval(times); exists {
			bounds = formatRange(interval.Low, interval.High)
		}
		ratio, _, _ := strings.Cut(formatEagerRatio(c.CaseRun, arm.ArmID), " (")
		c.Table = append(c.Table, []string{label, clock.FormatDuration(paired.Median(times)), formatRange(slices.Min(times), slices.Max(times)), bounds, fmt.Sprint(len(times)), formatFloorRatio(c.CaseRun, arm.ArmID), ratio})
	}
	if c.Table = removeEmptyColumns(c.Table); chart == nil {
		return nil
	}
	svg, err := chart.renderSVG()
	c.Chart = template.HTML(svg) // package vgsvg has escaped the labels
	return err
}

func removeEmptyColumns(rows [][]string) [][]string {
	for column := len(rows[0]) - 1; column > 0; column-- {
		if !slices.ContainsFunc(rows[1:], func(row []string) bool { return row[column] != "-" }) {
			for i := range rows {
				rows[i] = slices.Delete(rows[i], column, column+1)
			}
		}
	}
	return rows
}

// formatRange formats low and high as durations, and omits the unit of low if both units are equal.
func formatRange(low, high float64) string {
	lowText, highText := clock.FormatDuration(low), clock.FormatDuration(high)
	if number := strings.TrimSuffix(lowText, strings.TrimLeft(highText, "0123456789.")); strings.Trim(number, "0123456789.") == "" {
		lowText = number
	}
	return lowText + "–" + highText
}

// EncodeImage returns the arm's image with the given name as a data URL.
func (p *page) EncodeImage(arm *evidence.Arm, name string) (template.URL, error) {
	name = path.Join(arm.ImageDirectory, name+".png")
	if _, retained := p.Run.Files[name]; !retained {
		return "", fmt.Errorf("the image %s is not among the run's stored files", name)
	}
	content, err := os.ReadFile(p.Run.Path(name))
	return template.URL("data:image/png;base64," + base64.StdEncoding.EncodeToString(content)), err
}
