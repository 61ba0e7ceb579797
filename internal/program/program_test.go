package program_test

import (
	"encoding/binary"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/lazysync/lazysync/internal/abi"
	"github.com/lazysync/lazysync/internal/program"
	"github.com/lazysync/lazysync/oracle"
	"github.com/lazysync/lazysync/script"
)

// surfaceSetup is steps 0 and 1 of most tests. Buffer m gets register r1, and surface s gets r2.
const surfaceSetup = "alloc m count=64; create s layout=m+0,2x2,4; "

// parseOps parses operations that are separated by semicolons.
func parseOps(t *testing.T, text string) []script.Op {
	t.Helper()
	ops, err := script.Parse("test.lzs", strings.ReplaceAll(text, ";", "\n"))
	if err != nil {
		t.Fatal(err)
	}
	return ops
}

func predictScript(t *testing.T, dialect program.Dialect, s script.Script) *oracle.Prediction {
	t.Helper()
	trace, err := s.Unroll()
	if err != nil {
		t.Fatal(err)
	}
	prediction, err := dialect.Predict(trace)
	if err != nil {
		t.Fatal(err)
	}
	return prediction
}

func compileScript(t *testing.T, dialect program.Dialect, checking bool, s script.Script) *program.Program {
	t.Helper()
	p, err := program.Compile(predictScript(t, dialect, s), dialect, checking)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func assertEqual[T any](t *testing.T, name string, got, expected T) {
	t.Helper()
	if diff := cmp.Diff(expected, got); diff != "" {
		t.Errorf("%s differs (-expected +got):\n%s", name, diff)
	}
}

func readWord(image []byte, address uint32) uint32 {
	return binary.LittleEndian.Uint32(image[address-abi.Image:])
}

// opcodeNames has the opcodes other than OpCall, which is formatted as the export's name.
var opcodeNames = map[byte]string{
	abi.OpContend: "contend", abi.OpSpawn: "spawn", abi.OpTimestamp: "stamp", abi.OpStore: "store", abi.OpCapture: "capture",
	abi.OpScreenshot: "screenshot", abi.OpFinish: "finish", abi.OpHostCopy: "host_copy", abi.OpFailReadbacks: "failing",
	abi.OpSkipIfError: "skip_if_error", abi.OpReset: "reset", abi.OpWarmUp: "warm_up", abi.OpRepeat: "repeat", abi.OpExtraWork: "extra_work", abi.OpExit: "exit",
}

// formatInstruction returns "[register = ]name[ operands][ -> expectation]", without trailing zero operands.
func formatInstruction(encoded []byte) string {
	formatOperand := func(index int) string {
		register := binary.LittleEndian.Uint16(encoded[abi.InstructionRegisters+2*index:])
		immediate := binary.LittleEndian.Uint32(encoded[abi.InstructionImmediates+4*index:])
		if register == 0 {
			return fmt.Sprint(immediate)
		}
		return strings.TrimSuffix(fmt.Sprintf("r%d+%d", register, immediate), "+0")
	}
	text := opcodeNames[encoded[abi.InstructionOpcode]]
	if text == "" {
		text = abi.Exports[encoded[abi.InstructionExport]].Name
	}
	for index := range abi.OperandExpected {
		text += " " + formatOperand(index)
	}
	for strings.HasSuffix(text, " 0") {
		text = strings.TrimSuffix(text, " 0")
	}
	if register := binary.LittleEndian.Uint16(encoded[abi.InstructionResult:]); register != 0 {
		text = fmt.Sprintf("r%d = %s", register, text)
	}
	expected := formatOperand(abi.OperandExpected)
	return text + map[byte]string{
		abi.ExpectValue: " -> value " + expected, abi.ExpectTier: " -> tier " + expected, abi.ExpectStatus: " -> " + expected, abi.ExpectSuccess: " -> ok",
	}[encoded[abi.InstructionExpect]]
}

// disassembleStream formats the instructions of thread in stage. If steps has 2 elements, only that half-open range is included.
func disassembleStream(image []byte, stage, thread uint32, steps ...int) (lines []string) {
	for address := readWord(image, stage+abi.StageStreams+4*thread); ; address += abi.InstructionBytes {
		encoded, step := image[address-abi.Image:], int(int32(readWord(image, address+abi.InstructionStep)))
		if encoded[abi.InstructionOpcode] == abi.OpEnd {
			return lines
		}
		if steps == nil || steps[0] <= step && step < steps[1] {
			lines = append(lines, formatInstruction(encoded))
		}
	}
}

// A buffer's first byte is at offset 4096 from its register.
func TestOperationLowering(t *testing.T) {
	for _, c := range []struct {
		name, ops string
		expected  []string
	}{
		{"draw and present", "draw s rect=1,0,2,2 value=0x10007; present s", []string{"ls_draw r2 1 0 1 2 7 -> 0", "ls_present r2 -> 0", "screenshot"}},
		{"blt", "blt s source=s rect=0,0,1,2 origin=1,0", []string{"ls_blt r2 0 0 1 2 r2 1 -> 0"}},
		{"lock returns the first pixel", "lock s rect=1,1,2,2; unlock s", []string{"ls_lock r2 1 1 2 2 -> r1+4102", "ls_unlock r2 -> 0"}},
		{"rejected call", "unlock s", []string{fmt.Sprint("ls_unlock r2 -> ", uint32(0x88760248))}},
		{"lifetime", "add-ref s; release s; release s; free m", []string{"ls_add_ref r2 -> 2", "ls_release r2 -> 1", "ls_release r2 -> 0", "ls_free r1 -> 0"}},
		{"set-desc", "set-desc s layout=m+16,3x2,8", []string{"ls_set_desc r2 r1+4112 3 2 8 -> 0"}},
		{"write and read", "write to=m+8,2,4 count=2 value=1 step=2; read from=m+8,2,4 count=2",
			[]string{"ls_write r1+4104 2 4 2 1 2 -> 0", "ls_read r1+4104 2 4 2 -> value 35"}},
		{"bulk", "fill to=m+8,4,4 count=2 value=9; copy to=m+16 from=m+8 count=5; host-copy to=m+32 from=m+8 count=3",
			[]string{"ls_fill r1+4104 4 2 9 -> 0", "ls_copy r1+4112 r1+4104 5 -> 0", "host_copy r1+4128 r1+4104 3 -> ok"}},
		{"GDI", "get-dc s; fill-rect s rect=0,0,2,1 value=5; get-pixel s rect=1,0,2,1; release-dc s",
			[]string{"r3 = ls_get_dc r2 -> ok", "ls_fill_rect r3 0 0 2 1 5 -> 0", "ls_get_pixel r3 1 0 1 1 -> value 5", "ls_release_dc r2 -> 0"}},
		{"failing readback", "draw s rect=0,0,2,2 value=7; read-failing s from=m+0,2,2 count=1", []string{
			"ls_draw r2 0 0 2 2 7 -> 0", "failing 1", "r3 = ls_lock r2 0 0 2 2", "skip_if_error r3 5", "ls_read r1+4096 2 2 1",
			"r3 = ls_take_error", "skip_if_error r3 1", "ls_read r1+4096 2 2 1 -> value 7", "ls_unlock r2 -> 0", "failing"}},
		{"span", "begin a; end a", []string{"stamp 1", "stamp 1"}},
	} {
		p := compileScript(t, program.Exports, true, script.Script{Setup: parseOps(t, surfaceSetup+c.ops)})
		assertEqual(t, c.name, disassembleStream(p.Image(script.PolicyEager, 0), p.Stages[0], 0, 2, len(p.Trace.Steps)), c.expected)
	}
}

func TestImageSetsPolicyAndSchedule(t *testing.T) {
	p := compileScript(t, program.Exports, false, script.Script{Setup: parseOps(t, "history")})
	masked, lazy := p.Image(script.PolicyMasked, 77), p.Image(script.PolicyLazy, 0)
	assertEqual(t, "the masked setup", disassembleStream(masked, p.Stages[0], 0), []string{"ls_version -> 1", "ls_init 3 -> 0", "r1 = ls_thread_history -> value r1"})
	assertEqual(t, "the lazy ls_init", disassembleStream(lazy, p.Stages[0], 0)[1], "ls_init 1 -> 0")
	assertEqual(t, "the schedule", readWord(masked, abi.ImageSchedule), 77)
	assertEqual(t, "the checking flag", readWord(masked, abi.ImageChecking), 0)
}

func TestThreadsGetSeparateStreams(t *testing.T) {
	p := compileScript(t, program.Exports, false, script.Script{Setup: parseOps(t, "event e; spawn peer=2; 2: signal e; 2: exit; wait e; join peer=2")})
	image, stage := p.Image(script.PolicyEager, 0), p.Stages[0]
	assertEqual(t, "thread 0", disassembleStream(image, stage, 0, 0, 6), []string{"r1 = ls_event_create -> ok",
		fmt.Sprintf("r2 = spawn 2 %d -> ok", readWord(image, stage+abi.StageStreams+4*2)), "ls_event_wait r1 -> 0", "ls_thread_join r2 -> 0"})
	assertEqual(t, "thread 1", disassembleStream(image, stage, 1), nil)
	assertEqual(t, "thread 2", disassembleStream(image, stage, 2), []string{"ls_event_set r1 -> 0", "exit"})
}

func TestLastStageLinksToSteadyCycle(t *testing.T) {
	present := []script.Op{{Kind: script.Present, Name: "s"}}
	p := compileScript(t, program.Exports, false, script.Script{Setup: parseOps(t, surfaceSetup), Cycle: []script.Frame{{Ops: present}, {Phase: "idle"}}})
	image := p.Image(script.PolicyEager, 0)
	for stage, next := range []int{1, 2, 3, 4, 3} {
		assertEqual(t, fmt.Sprint("the successor of stage ", stage), readWord(image, p.Stages[stage]+abi.StageNext), p.Stages[next])
	}
	assertEqual(t, "the frame before a phase change", disassembleStream(image, p.Stages[3], 0), []string{"stamp", "extra_work", "ls_present r2 -> 0", "finish"})
}

func TestCheckpointCapturesUnderLock(t *testing.T) {
	const capture, unlock = "capture r1+4032 192 -> ok", "ls_unlock r2 -> 0"
	for ops, expected := range map[string][]string{
		"present s": {"ls_lock r2 0 0 2 2 -> r1+4096", capture, unlock, "screenshot"},
		"get-dc s":  {"r4 = ls_lock r2 0 0 2 2", capture, "skip_if_error r4 1", unlock},
	} {
		p := compileScript(t, program.Exports, false, script.Script{Setup: parseOps(t, surfaceSetup+ops)})
		image := p.Image(script.PolicyEager, 0)
		assertEqual(t, "the checkpoint after "+ops, disassembleStream(image, p.Checks[0], 0), expected)
		call := p.CallAt(readWord(image, p.Checks[0]+abi.StageStreams))
		assertEqual(t, "the export", call.Export, "ls_lock")
		assertEqual(t, "the description", p.Describe(call.Step), `the harness's final lock of "s"`)
		assertEqual(t, "MayRefuse after "+ops, p.MayRefuse(call.Step), ops == "get-dc s")
	}
}

// Register r1 is the code buffer, r2 the warm-up buffer, and r3 buffer m.
func TestX86LoopIsWarmedUpAndTierChecked(t *testing.T) {
	p := compileScript(t, program.Exports, false, script.Script{Setup: parseOps(t, "alloc m count=64; write to=m+8,2,2 count=3 value=5 path=uop")})
	image := p.Image(script.PolicyEager, 0)
	startup := disassembleStream(image, p.Stages[0], 0, 2, 3)
	assertEqual(t, "the warm-up", startup[len(startup)-1], "warm_up 2 r1 0 64 r2 r2+16384")
	assertEqual(t, "the loop", disassembleStream(image, p.Stages[0], 0, 1, 2),
		[]string{"ls_x86_run 2 r1 5 3 0 r3+4104", "ls_x86_retired 2 -> tier 1", "ls_x86_retired 3 -> tier 0"})
}

func TestDirectDrawCreationHasUsageFlags(t *testing.T) {
	p := compileScript(t, program.DirectDraw, false, script.Script{Setup: parseOps(t, surfaceSetup+
		"create back layout=m+8,2x2,4; create texture layout=m+16,2x2,4; draw back source=texture rect=0,0,2,2; flip s source=back")})
	assertEqual(t, "the creation sequence", disassembleStream(p.Image(script.PolicyEager, 0), p.Stages[0], 0, 1, 4), []string{
		"r2 = ls_create_with_usage r1+4096 2 2 4 2 -> ok",
		"r3 = ls_create_with_usage r1+4104 2 2 4 2 r2 -> ok",
		"r4 = ls_create_with_usage r1+4112 2 2 4 1 -> ok"})
}

func TestListExports(t *testing.T) {
	for _, c := range []struct {
		dialect  program.Dialect
		step     script.Step
		expected string
	}{
		{program.Exports, script.Step{Kind: script.Draw}, ""},
		{program.Exports, script.Step{Kind: script.Fill, KeptWrite: true}, "ls_fill ls_kept_writes"},
		{program.Exports, script.Step{Kind: script.ReadFailing, Path: script.PathUop}, "ls_take_error ls_x86_run ls_x86_retired"},
		{program.DirectDraw, script.Step{Kind: script.Read}, "ls_x86_run ls_x86_retired"},
		{program.DirectDraw, script.Step{Kind: script.HostCopy}, "ls_host_io"},
	} {
		assertEqual(t, fmt.Sprint("the export list of ", c.step.Op), strings.Join(c.dialect.ListExports(&c.step), " "), c.expected)
	}
}

func TestBatchInitialisesInResetStages(t *testing.T) {
	batch, err := program.CompileBatch([]*oracle.Prediction{
		predictScript(t, program.Exports, script.Script{Setup: parseOps(t, surfaceSetup)}),
		predictScript(t, program.Exports, script.Script{Setup: parseOps(t, "event e")}),
	}, program.Exports, 9)
	if err != nil {
		t.Fatal(err)
	}
	assertEqual(t, "the second program", disassembleStream(batch.Image, batch.Programs[1].Stages[0], 0), []string{"r1 = ls_event_create -> ok"})
	assertEqual(t, "the reset stage", disassembleStream(batch.Image, batch.Resets[script.PolicyExclusive], 0),
		[]string{"reset 3", "ls_reset -> 0", "ls_version -> 1", "ls_init 2 -> 0"})
	assertEqual(t, "the schedule", readWord(batch.Image, abi.ImageSchedule), 9)
	assertEqual(t, "the checking flag", readWord(batch.Image, abi.ImageChecking), 1)
}

func TestRegisterLimit(t *testing.T) {
	var ops []script.Op
	for i := range abi.MaxRegisters {
		ops = append(ops, script.Op{Kind: script.Event, Name: fmt.Sprint(i)})
	}
	compileScript(t, program.Exports, false, script.Script{Setup: ops[1:]})
	_, err := program.Compile(predictScript(t, program.Exports, script.Script{Setup: ops}), program.Exports, false)
	if expected := "16384 registers; expected at most"; err == nil || !strings.Contains(err.Error(), expected) {
		t.Errorf("got error %v; expected an error that contains %q", err, expected)
	}
}
