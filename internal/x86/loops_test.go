package x86_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/arch/x86/x86asm"

	"github.com/lazysync/lazysync/internal/x86"
	"github.com/lazysync/lazysync/script"
)

func TestLoopDisassembly(t *testing.T) {
	newOperand := func(size, stride int) script.Operand { return script.Operand{Size: size, Stride: stride} }
	const checksum = "rol eax, 0x5; add eax, edx; add esi, 0x10; "
	const pointers = "add esi, 0x10; add edi, 0x500; "
	const loopEnd = "dec ecx; jnz 0x1000; ret"
	for expected, op := range map[string]script.Op{
		"movzx edx, byte ptr [esi]; " + checksum + loopEnd:                           {Kind: script.Read, From: newOperand(1, 16)},
		"movzx edx, word ptr [esi]; " + checksum + loopEnd:                           {Kind: script.Read, From: newOperand(2, 16)},
		"mov edx, dword ptr [esi]; " + checksum + loopEnd:                            {Kind: script.Read, From: newOperand(4, 16)},
		"mov byte ptr [edi], al; add eax, 0x7; add edi, 0x1; " + loopEnd:             {Kind: script.Write, To: newOperand(1, 1), Step: 7},
		"mov word ptr [edi], ax; add eax, 0x7; add edi, 0x2; " + loopEnd:             {Kind: script.Write, To: newOperand(2, 2), Step: 7},
		"mov dword ptr [edi], eax; add eax, 0x7; add edi, 0x4; " + loopEnd:           {Kind: script.Write, To: newOperand(4, 4), Step: 7},
		"fld st0, dword ptr [esi]; fstp ptr [edi], st0; " + pointers + loopEnd:       {Kind: script.Convert, From: newOperand(4, 16), To: newOperand(10, 1280)},
		"fld st0, qword ptr [esi]; fstp dword ptr [edi], st0; " + pointers + loopEnd: {Kind: script.Convert, From: newOperand(8, 16), To: newOperand(4, 1280)},
		"fld st0, ptr [esi]; fstp qword ptr [edi], st0; " + pointers + loopEnd:       {Kind: script.Convert, From: newOperand(10, 16), To: newOperand(8, 1280)},
		"rep stosb byte ptr [edi]; ret":                                              {Kind: script.Fill, To: newOperand(1, 1)},
		"rep stosw word ptr [edi]; ret":                                              {Kind: script.Fill, To: newOperand(2, 2)},
		"rep stosd dword ptr [edi]; ret":                                             {Kind: script.Fill, To: newOperand(4, 4)},
		"mov edx, ecx; shr ecx, 0x2; rep movsd dword ptr [edi], dword ptr [esi]; " +
			"mov ecx, edx; and ecx, 0x3; rep movsb byte ptr [edi], byte ptr [esi]; ret": {Kind: script.Copy},
	} {
		var got []string
		for code, address := x86.EncodeLoop(op), uint64(0x1000); len(code) > 0; {
			instruction, err := x86asm.Decode(code, 32)
			if err != nil {
				t.Fatalf("%v: %v", op, err)
			}
			got = append(got, x86asm.IntelSyntax(instruction, address, nil))
			code, address = code[instruction.Len:], address+uint64(instruction.Len)
		}
		if diff := cmp.Diff(expected, strings.Join(got, "; ")); diff != "" {
			t.Errorf("disassembly of %v differs (-expected +got):\n%s", op, diff)
		}
	}
}
