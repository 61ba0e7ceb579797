package runner

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/lazysync/lazysync/browser"
	"github.com/lazysync/lazysync/internal/evidence"
	"github.com/lazysync/lazysync/internal/plan"
	"github.com/lazysync/lazysync/internal/suite"
)

// EndsRun reports whether no case can run after err. Any other error loses only its own case.
func EndsRun(err error) bool {
	return errors.Is(err, suite.ErrUninterruptible) || errors.Is(err, browser.ErrPageLost) || errors.Is(err, evidence.ErrNotSaved)
}

// A Task is some arms of a workload, in one layer.
type Task struct {
	Layer    Layer
	Workload *plan.Workload
	Arms     []string
}

// ListTasks returns the tasks that the protocol times, and those that it only checks. isSelected
// chooses among the arms of each workload.
func (r *Runner) ListTasks(workloads []*plan.Workload, isSelected func(k evidence.Key, arm string) bool) (timed, untimed []Task) {
	for _, layer := range r.setup.Layers {
		selectArms := func(w *plan.Workload) []string {
			return slices.DeleteFunc(slices.Clone(r.setup.Plan.Arms), func(arm string) bool { return !isSelected(w.Key(layer.Name()), arm) })
		}
		toTime, toCheck := r.setup.Plan.SplitTimed(slices.DeleteFunc(slices.Clone(workloads), func(w *plan.Workload) bool { return len(selectArms(w)) == 0 }))
		for _, w := range toTime {
			timed = append(timed, Task{layer, w, selectArms(w)})
		}
		for _, w := range toCheck {
			untimed = append(untimed, Task{layer, w, selectArms(w)})
		}
	}
	return timed, untimed
}

// SelectAll selects every arm, for [Runner.ListTasks].
func SelectAll(evidence.Key, string) bool { return true }

func (t Task) key() evidence.Key { return t.Workload.Key(t.Layer.Name()) }

// MeasureAll measures each task, and calls report with its result. A task that an earlier session
// of the run finished is only reported. It stops at an error from report for which [EndsRun] is true.
func (r *Runner) MeasureAll(tasks []Task, report func(Task, *evidence.CaseRun, error) error) error {
	var errs []error
	for i, task := range tasks {
		r.options.ShowProgress(fmt.Sprintf("[%d/%d] timing %v", i+1, len(tasks), task.key()))
		caseRun, err := r.resumed[task.key()], r.StartLayer(task.Layer)
		if err != nil {
			return errors.Join(append(errs, err)...)
		}
		if caseRun == nil {
			caseRun, err = r.Measure(task)
		}
		r.options.ShowProgress("")
		if errs = append(errs, report(task, caseRun, err)); EndsRun(errs[i]) {
			break
		}
	}
	return errors.Join(errs...)
}

// CheckAll checks those arms of the tasks that the run has no result for, several at once. It
// records them in the order of the workloads, and returns the new results.
func (r *Runner) CheckAll(tasks []Task) (caseRuns []*evidence.CaseRun, err error) {
	tasks = r.dropChecked(tasks)
	errs := make([]error, len(tasks))
	var hasEnded atomic.Bool
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0) * len(r.setup.Layers))
	previous := make(chan struct{})
	close(previous)
	for i, task := range tasks {
		predecessor, recorded := previous, make(chan struct{})
		if err = r.StartLayer(task.Layer); err != nil || hasEnded.Load() {
			break
		}
		previous = recorded
		r.options.ShowProgress(fmt.Sprintf("[%d/%d] checking %v", i+1, len(tasks), task.key()))
		group.Go(func() error {
			defer close(recorded)
			caseRun, err := task.Layer.Check(task.Workload, task.Arms)
			<-predecessor
			if !hasEnded.Load() {
				err = r.recordCaseRun(task, caseRun, err)
				caseRuns, errs[i] = append(caseRuns, caseRun), err
				hasEnded.Store(EndsRun(err))
			}
			return nil
		})
	}
	<-previous
	r.options.ShowProgress("")
	return caseRuns, errors.Join(append(errs, err)...)
}

// dropChecked removes the arms that have a result. It also puts the layers of one workload together, so that they share its compiled script.
func (r *Runner) dropChecked(tasks []Task) (remaining []Task) {
	results, order := map[evidence.Key]*evidence.CaseRun{}, map[*plan.Workload]int{}
	for _, result := range r.Run().Results() {
		if result.IsFinal() {
			results[result.Key()] = result
		}
	}
	for _, task := range tasks {
		result := results[task.key()]
		task.Arms = slices.DeleteFunc(slices.Clone(task.Arms), func(name string) bool {
			return name == evidence.Floor.Name || result != nil && result.Arm(evidence.ArmID{Subject: evidence.Candidate, Name: name}) != nil
		})
		if len(task.Arms) > 0 && r.resumed[task.key()] == nil {
			remaining = append(remaining, task)
		}
		if _, seen := order[task.Workload]; !seen {
			order[task.Workload] = len(order)
		}
	}
	slices.SortStableFunc(remaining, func(a, b Task) int { return order[a.Workload] - order[b.Workload] })
	return remaining
}
