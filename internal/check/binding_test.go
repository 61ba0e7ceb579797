package check_test

import (
	"bytes"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/lazysync/lazysync/guest"
	"github.com/lazysync/lazysync/internal/artifact"
	"github.com/lazysync/lazysync/internal/capability"
	"github.com/lazysync/lazysync/internal/check"
	"github.com/lazysync/lazysync/internal/evidence"
	"github.com/lazysync/lazysync/internal/fuzz"
	"github.com/lazysync/lazysync/internal/plan"
	"github.com/lazysync/lazysync/internal/testkit"
	"github.com/lazysync/lazysync/script"
)

func readEmulator(t *testing.T, options ...string) []byte {
	return testkit.Must(os.ReadFile(testkit.BuildEmulator(t, options...)))(t)
}

func loadFiles(t *testing.T, files map[string][]byte) *check.Subject {
	return check.NewSubject(evidence.Candidate, testkit.Must(artifact.FromFiles("directory", files, nil))(t))
}

func loadWithCapabilities(t *testing.T, wasm []byte, members string) *check.Subject {
	return loadFiles(t, map[string][]byte{artifact.RuntimeFile: wasm, capability.File: []byte(`{"version": 1, ` + members + `}`)})
}

func loadScript(t *testing.T, name string) *check.CompiledWorkload {
	return testkit.Must(check.Compile(testkit.Must(plan.LoadScripts(testkit.GetPath("testdata", "scripts", name)))(t)[0]))(t)
}

func checkPolicies(t *testing.T, l *testkit.Layer, w *plan.Workload, subject *check.Subject, policies []script.Policy) (arms []*check.Arm) {
	compiledWorkload := testkit.Must(check.Compile(w))(t)
	for _, policy := range policies {
		arms = append(arms, testkit.Must(l.Check(compiledWorkload, subject, policy))(t))
	}
	return arms
}

func assertNoFuzzFailure(t *testing.T, l *testkit.Layer, subject *check.Subject, scriptCount int64) {
	t.Helper()
	f := testkit.Must(fuzz.New(l.Checker, l.Plan, subject))(t)
	if failure := testkit.Must(f.Search(t.Context(), 0, scriptCount))(t); failure != nil {
		t.Error(failure.FormatScript())
	} else if f.PassedCount.Load() < scriptCount/2 {
		t.Errorf("only %d of %d random scripts passed", f.PassedCount.Load(), scriptCount)
	}
}

func TestTheBuiltInBindingDrivesAnEmulator(t *testing.T) {
	subject := testkit.NewSubject(t, readEmulator(t))
	requiredVariants := []string{
		"untouched-hud", "thread-read-write", "thread-buffered-draws", "gdi-normal", "gdi-blit-normal", "nonfinal-release",
		"x87-sparse/bytes=10/path=direct", "scalar-loop/path=interp", "scalar-loop/path=uop", "backing-replace/every=60",
		"hazard-flip/form=two/start=on-page", "hazard-host-io/form=read/start=off-page", "hazard-overlap/form=same/start=on-page",
		"hazard-several-pending/form=many/start=on-page", "hazard-lost-upload/form=after-present/start=on-page",
	}
	testkit.RunInBothLayers(t, smallSizeFlags, func(t *testing.T, l *testkit.Layer) {
		passedCount := 0
		for _, w := range l.ListWorkloads() {
			isRequired := slices.Contains(requiredVariants, w.String())
			if l.Name == "browser" && !isRequired {
				continue
			}
			for _, arm := range checkPolicies(t, l, w, subject, script.Policies[:2]) {
				if isRequired || arm.Status == evidence.Invalid || arm.NeverDeferred {
					assertStatus(t, arm, evidence.Pass)
				}
				if arm.NeverDeferred {
					t.Errorf("%s never deferred", arm.Title())
				}
				if arm.Status == evidence.Pass {
					passedCount++
				}
			}
		}
		if expected := map[string]int{"wat": 330, "browser": 2 * len(requiredVariants)}[l.Name]; passedCount < expected {
			t.Errorf("%d arms passed; expected at least %d", passedCount, expected)
		}
		assertStatus(t, testkit.CheckCase(t, l, "scalar-loop/path=folded", subject, script.PolicyLazy), evidence.Unsupported, "the folded tier did not run")
		flippedTextureWorkload := loadScript(t, "flipped-texture.lzs")
		assertStatus(t, testkit.Must(l.Check(flippedTextureWorkload, subject, script.PolicyLazy))(t), evidence.Pass)
		assertNoFuzzFailure(t, l, subject, map[string]int64{"wat": 256, "browser": 16}[l.Name])
		l.Subjects[0] = subject
		caseRun := testkit.MeasureArms(t, l, testkit.FindWorkload(t, l, "untouched-hud"), plan.MeasureOptions{Rounds: 1, Frames: 8}, "lazy")
		for _, arm := range caseRun.Arms {
			if len(caseRun.Rounds(arm.ArmID)) != 1 {
				t.Errorf("arm %+v has %d rounds; expected 1", arm, len(caseRun.Rounds(arm.ArmID)))
			}
		}
	})
}

func TestSurfacesLargerThanOneReadbackStayEagerAndLazy(t *testing.T) {
	subject, l := testkit.NewSubject(t, readEmulator(t)), testkit.StartLayer(t, "wat", "-width=1024", "-height=768")
	for _, policy := range script.Policies[:2] {
		arm := testkit.CheckCase(t, l, "untouched-hud", subject, policy)
		if assertStatus(t, arm, evidence.Pass); arm.FellBack {
			t.Errorf("%s fell back", arm.Title())
		}
	}
}

func TestFaultsOfAnEmulatorShowThroughTheBinding(t *testing.T) {
	subject := testkit.NewSubject(t, readEmulator(t, "-DNO_FILE_BARRIER", "-DNO_TEXTURE_UPLOAD"))
	testkit.RunInBothLayers(t, smallSizeFlags, func(t *testing.T, l *testkit.Layer) {
		assertStatus(t, testkit.CheckCase(t, l, "hazard-host-io/form=read/start=on-page", subject, script.PolicyEager), evidence.Pass)
		assertStatus(t, testkit.CheckCase(t, l, "hazard-host-io/form=read/start=on-page", subject, script.PolicyLazy), evidence.Invalid,
			`of buffer "file" differ`, "the harness made this read")
		assertStatus(t, testkit.CheckCase(t, l, "hazard-lost-upload/form=in-flight/start=on-page", subject, script.PolicyEager), evidence.Invalid, "presented image")
	})
}

func TestAHazardThatWasNeverDeferredIsCountedApart(t *testing.T) {
	subject := testkit.NewSubject(t, readEmulator(t, "-DDEFER_ON_PAGE_ONLY", "-DNO_FILE_BARRIER"))
	testkit.RunInBothLayers(t, smallSizeFlags, func(t *testing.T, l *testkit.Layer) {
		assertStatus(t, testkit.CheckCase(t, l, "hazard-host-io/form=read/start=on-page", subject, script.PolicyLazy), evidence.Invalid)
		assertStatus(t, testkit.CheckCase(t, l, "hazard-host-io/form=read/start=off-page", subject, script.PolicyLazy), evidence.Pass, "never deferred")
		if arm := testkit.CheckCase(t, l, "hazard-partial/form=byte/start=on-page", subject, script.PolicyLazy); arm.NeverDeferred {
			t.Errorf("%s never deferred", arm.Title())
		}
	})
}

func TestDisarmingAtUnlockIsAFaultOnlyIfPointersAreKept(t *testing.T) {
	wasm := readEmulator(t, "-DDISARM_AT_UNLOCK")
	declaredSubject, strictSubject := testkit.NewSubject(t, wasm), loadWithCapabilities(t, wasm, `"kept_pointers": true`)
	drawOnly := loadScript(t, "draw-only.lzs")
	testkit.RunInBothLayers(t, smallSizeFlags, func(t *testing.T, l *testkit.Layer) {
		assertStatus(t, testkit.CheckCase(t, l, "hazard-kept-pointer", declaredSubject, script.PolicyLazy), evidence.Unsupported, "turned off by the capability kept_pointers")
		assertStatus(t, testkit.CheckCase(t, l, "hazard-kept-pointer", strictSubject, script.PolicyLazy), evidence.Invalid)
		for _, subject := range []*check.Subject{declaredSubject, strictSubject} {
			assertStatus(t, testkit.Must(l.Check(drawOnly, subject, script.PolicyLazy))(t), evidence.Pass)
		}
	})
	l := testkit.StartLayer(t, "wat")
	assertNoFuzzFailure(t, l, declaredSubject, 256)
	failure := testkit.Must(testkit.Must(fuzz.New(l.Checker, l.Plan, strictSubject))(t).Search(t.Context(), 0, 2000))(t)
	if failure == nil || !slices.Contains(failure.Traits, "kept-pointer") {
		t.Errorf("with kept pointers the fuzzer found %+v; expected a failure that needs one", failure)
	}
}

// The emulator's eager policy has no read barrier, unlike the reference's.
func TestARuntimeThatReadsBackOnlyAtLockPassesRandomScripts(t *testing.T) {
	subject := loadWithCapabilities(t, readEmulator(t), `"kept_pointers": true, "overlap": "any"`)
	assertNoFuzzFailure(t, testkit.StartLayer(t, "wat", "-arms=eager"), subject, 2000)
}

func TestADirectoryCanHaveItsOwnBinding(t *testing.T) {
	rename := func(wasm []byte) []byte {
		wasm = bytes.ReplaceAll(wasm, []byte("init_dx_com_thunks"), []byte("make_my_own_vtable"))
		return bytes.ReplaceAll(wasm, []byte("d3dim_lazy_enable"), []byte("set_my_own_policy"))
	}
	runtime := rename(readEmulator(t))
	if _, err := artifact.New("other.wasm", runtime, nil); err == nil || !strings.Contains(err.Error(), "lacks core exports") {
		t.Errorf("with no binding the error is %v", err)
	}
	subject := loadFiles(t, map[string][]byte{artifact.RuntimeFile: runtime, artifact.BindingFile: rename(guest.WineAssembly)})
	testkit.RunInBothLayers(t, smallSizeFlags, func(t *testing.T, l *testkit.Layer) {
		assertStatus(t, testkit.CheckCase(t, l, "thread-read-write", subject, script.PolicyLazy), evidence.Pass)
	})
	incompleteBinding := bytes.ReplaceAll(rename(guest.WineAssembly), []byte("count_retired"), []byte("count_renamed"))
	_, err := artifact.FromFiles("directory", map[string][]byte{artifact.RuntimeFile: runtime, artifact.BindingFile: incompleteBinding}, nil)
	if err == nil || !strings.Contains(err.Error(), "the binding must export count_retired with the signature (i32) -> (i32)") {
		t.Errorf("with an incomplete binding the error is %v", err)
	}
}

func TestABuildThatTheBindingCannotDriveIsToldEveryDifference(t *testing.T) {
	wasm := strings.NewReplacer("test_dib_alloc", "test_dib_other", "gpu_stream_kick", "gpu_stream_push", "set_uop", "get_eip", "get_eip", "set_uop").
		Replace(string(readEmulator(t)))
	_, err := artifact.New("old.wasm", []byte(wasm), nil)
	for _, phrase := range []string{
		"the built-in binding for wine-assembly is incompatible with", "runtime.test_dib_alloc, which the runtime does not export",
		"host.gpu_stream_kick, which the runtime does not import", "runtime.set_uop has the signature (i32) -> (); the runtime exports () -> (i32)",
	} {
		if err == nil || !strings.Contains(err.Error(), phrase) {
			t.Errorf("the error %v lacks %q", err, phrase)
		}
	}
}

func TestTheReferenceDefersInEveryCase(t *testing.T) {
	l := testkit.StartLayer(t, "wat", smallSizeFlags...)
	for _, w := range l.ListWorkloads() {
		if slices.ContainsFunc(testkit.Must(check.Compile(w))(t).Trace.Steps, func(s script.Step) bool { return s.RacesLock }) {
			t.Errorf("%v has a read that races with a Lock", w)
		}
		for _, arm := range checkPolicies(t, l, w, l.Subjects[0], script.Policies[1:]) {
			if arm.NeverDeferred || arm.Capability != "" {
				t.Errorf("%s: NeverDeferred is %v, and Capability is %q", arm.Title(), arm.NeverDeferred, arm.Capability)
			}
		}
	}
}
