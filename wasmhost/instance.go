package wasmhost

import (
	"context"
	"crypto/rand"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"

	"github.com/lazysync/lazysync/internal/abi"
	"github.com/lazysync/lazysync/internal/host"
	"github.com/lazysync/lazysync/internal/program"
	"github.com/lazysync/lazysync/internal/rewrite"
	"github.com/lazysync/lazysync/oracle"
)

// An instance is one artifact's two memories, and the threads that use them.
type instance struct {
	run      *run
	ctx      context.Context
	link     *compiledLink
	mappings mappings
	memories map[string]api.Module
	control  []byte
	guest    api.Memory
	queue    api.Module // used by the host to stop the instance

	renderer   renderer
	driver     api.Module // the main thread's driver
	runExport  api.Function
	goroutines sync.WaitGroup
	helpers    sync.WaitGroup
	freeAreas  chan uint32 // the addresses of the unused areas for relocated globals

	mutex       sync.Mutex // guards the fields below
	modules     map[api.Module]bool
	stopFlags   map[api.MutableGlobal]bool
	captured    []byte
	screenshots []oracle.Image
	trap        string
	closing     bool
}

type instanceKey struct{}

func newInstance(r *run, link *compiledLink, image []byte) (*instance, error) {
	in := &instance{run: r, link: link, memories: map[string]api.Module{}, modules: map[api.Module]bool{}, stopFlags: map[api.MutableGlobal]bool{}}
	in.mappings = mappings{isTimed: !r.Checking, freePixels: map[int][][]byte{}}
	in.ctx = context.WithValue(r.ctx, instanceKey{}, in)
	if err := in.mappings.reserve(link.limits); err != nil {
		return nil, err
	}
	if err := in.instantiate(experimental.WithMemoryAllocator(in.ctx, &in.mappings), link.memories, in.memories); err != nil {
		return nil, err
	}
	control := in.memories[host.ControlMemory].Memory()
	in.control, _ = control.Read(0, control.Size())
	in.guest = in.memories[host.GuestMemory].Memory()
	copy(in.control[abi.Image:], image)
	in.freeAreas = make(chan uint32, len(link.areas))
	for _, area := range link.areas {
		in.freeAreas <- area
	}
	var err error
	in.queue, err = in.newQueue()
	return in, err
}

// instantiate instantiates modules in order. Imports are resolved from resolved, and each new instance is added there.
func (in *instance) instantiate(ctx context.Context, modules []compiledModule, resolved map[string]api.Module) error {
	ctx = experimental.WithImportResolver(ctx, func(name string) api.Module { return resolved[name] })
	config := wazero.NewModuleConfig().WithName("").WithStartFunctions().
		WithRandSource(rand.Reader) // unused, but the default source is slow to seed
	for _, m := range modules {
		module, err := in.link.runtime.InstantiateModule(ctx, m.compiled, config)
		if err != nil {
			return err
		}
		resolved[m.name] = module
		in.mutex.Lock()
		in.modules[module] = true
		in.mutex.Unlock()
	}
	return nil
}

// newQueue returns a queue instance for the host, which is never interrupted.
func (in *instance) newQueue() (api.Module, error) {
	chain := maps.Clone(in.memories)
	err := in.instantiate(in.ctx, []compiledModule{in.link.state, in.link.chain[0]}, chain)
	return chain[host.Queue], err
}

func getStateGlobal(chain map[string]api.Module, name string) api.MutableGlobal {
	return chain[rewrite.ImportModule].ExportedGlobal(name).(api.MutableGlobal)
}

// newChain returns the modules of one guest thread.
func (in *instance) newChain() (map[string]api.Module, error) {
	chain := maps.Clone(in.memories)
	if err := in.instantiate(in.ctx, []compiledModule{in.link.state}, chain); err != nil {
		return nil, err
	}
	if in.link.relocation != nil {
		area := <-in.freeAreas // an exiting thread releases its area promptly
		in.guest.Write(area, in.link.relocation.Image)
		getStateGlobal(chain, rewrite.BaseGlobal).Set(uint64(area))
	}
	in.mutex.Lock()
	in.stopFlags[getStateGlobal(chain, rewrite.StopGlobal)] = true
	if in.closing {
		in.interrupt()
	}
	in.mutex.Unlock()
	return chain, in.instantiate(in.ctx, in.link.chain, chain)
}

// interrupt makes every interruptible loop trap. The caller holds the mutex.
func (in *instance) interrupt() {
	for flag := range in.stopFlags {
		flag.Set(1)
	}
}

// closeChain closes the modules of an exited thread, because a trial may start any number of threads.
func (in *instance) closeChain(chain map[string]api.Module) {
	if in.link.relocation != nil {
		in.freeAreas <- uint32(getStateGlobal(chain, rewrite.BaseGlobal).Get())
	}
	in.mutex.Lock()
	defer in.mutex.Unlock()
	delete(in.stopFlags, getStateGlobal(chain, rewrite.StopGlobal))
	for name, module := range chain {
		if in.memories[name] == nil {
			_ = module.Close(context.Background()) // these modules hold no files
			delete(in.modules, module)
		}
	}
}

// runGuestCode reports whether call succeeds. On an error, the instance is stopped and the job fails.
func (in *instance) runGuestCode(call func() error) bool {
	err := call()
	if err == nil {
		return true
	}
	in.mutex.Lock()
	if in.trap == "" {
		in.trap = err.Error()
	}
	closing := in.closing
	in.mutex.Unlock()
	if !closing {
		in.stop(abi.FaultTrap, -1)
		select {
		case in.run.failed <- in:
		default:
		}
	}
	return false
}

// stop makes every thread trap at its next wait.
func (in *instance) stop(fault uint64, step int32, values ...uint64) {
	arguments := [5]uint64{fault, api.EncodeI32(step)}
	copy(arguments[2:], values)
	_, _ = in.queue.ExportedFunction("stop").Call(context.Background(), arguments[:]...) // stop cannot trap
}

func (in *instance) start() error {
	// Guest threads execute the commands, because the delay in waking a renderer thread exceeds the cost of most frames.
	in.renderer, in.control[abi.RendersInline] = renderer{instance: in}, 1
	chain, err := in.newChain()
	if err != nil {
		return err
	}
	in.driver = chain[host.Driver]
	in.runExport = in.driver.ExportedFunction("run")
	return nil
}

func (in *instance) spawn(thread uint64) {
	in.helpers.Add(1)
	in.goroutines.Go(func() {
		defer in.helpers.Done()
		in.runGuestCode(func() error {
			chain, err := in.newChain()
			if err == nil {
				_, err = chain[host.Driver].ExportedFunction("helper").Call(in.ctx, thread)
			}
			if err == nil {
				in.closeChain(chain)
			}
			return err
		})
	})
}

func (in *instance) runSlot(slot host.Slot) error {
	in.mutex.Lock()
	in.captured = make([]byte, 0, slot.CaptureBytes)
	in.mutex.Unlock()
	stack := []uint64{uint64(slot.Stage), uint64(slot.Stages), 0}
	if slot.Traced {
		stack[2] = 1
	}
	return in.runExport.CallWithStack(in.ctx, stack)
}

func (in *instance) readReport() program.Report { return slices.Clone(in.control[:abi.ReportBytes]) }

func (in *instance) collectResult() host.Result {
	in.mutex.Lock()
	defer in.mutex.Unlock()
	report := in.readReport()
	logBytes, _ := report.LogBytes()
	result := host.Result{Report: report, Log: slices.Clone(in.control[abi.Log:][:logBytes]), Memory: in.captured, Screenshots: in.screenshots}
	in.captured, in.screenshots = nil, nil
	return result
}

func (in *instance) quit() error {
	_, err := in.driver.ExportedFunction("quit").Call(in.ctx)
	if err == nil {
		in.helpers.Wait()
	}
	return err
}

// getFailureMessage returns the message that the artifact passed to fail or unsupported, or else the trap message.
func (in *instance) getFailureMessage() string {
	if fault := in.readReport().Fault(); fault.Code == abi.FaultFailed || fault.Code == abi.FaultUnsupported {
		message, _ := in.guest.Read(fault.Values[0], min(fault.Values[1], abi.MaxMessageBytes))
		return string(message)
	}
	in.mutex.Lock()
	defer in.mutex.Unlock()
	return strings.ReplaceAll(in.trap, "\nwasm stack trace:", "")
}

// close unmaps the memories after all threads have returned. If a thread blocks forever, the thread and the memories
// are leaked.
func (in *instance) close() (finished <-chan struct{}) {
	in.mutex.Lock()
	in.closing = true
	in.interrupt()
	in.mutex.Unlock()
	in.stop(abi.FaultTrap, -1)
	done := make(chan struct{})
	go func() {
		in.goroutines.Wait()
		for m := range in.modules {
			_ = m.Close(context.Background()) // these modules hold no files
		}
		in.mappings.release()
		close(done)
	}()
	return done
}
