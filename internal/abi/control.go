package abi

// Offsets in the control memory, which only the driver and the queue import. An artifact cannot access this memory,
// and so cannot alter the counters.
const (
	ControlPages = 1024 // of 64 KiB

	// The report, which a host returns after each slot.
	ReportElapsed        = 0x00 // f64, nanoseconds
	ReportLogCount       = 0x08
	ReportMismatch       = 0x10 // the address of the first instruction with an unexpected result
	ReportMismatchValues = 0x14 // the actual and the expected result
	ReportTierMiss       = 0x1C // the address of the first ExpectTier instruction that failed
	ReportCounters       = 0x20 // i64 each
	ReportResetBytes     = 0xA0 // bytes below this offset are zeroed when a slot starts
	ReportFault          = 0xA0 // a Fault; once set, every thread stops
	ReportFaultStep      = 0xA4
	ReportFaultValues    = 0xA8 // three words
	ReportMissingCount   = 0xB4 // imports with no result that were called
	ReportThreads        = 0x100
	ReportMissing        = 0x300 // the first MaxMissing stub indexes, 16 bits each
	MaxMissing           = 0x100
	ReportBytes          = 0x500

	// Each word that threads wait on is in a separate cache line.
	RingLock            = 0x500
	RingHead            = 0x504 // commands written
	RingFinished        = 0x508 // RingHead at the last wait for the GPU
	RingPresents        = 0x50C // the tickets of the last two presents
	RingLimit           = 0x540 // commands that the renderer may execute
	RingRendererWaiting = 0x544
	RingInlineLock      = 0x548 // held by the thread that executes commands, if RendersInline is set
	RingTail            = 0x580 // commands completed
	SlotGeneration      = 0x5C0
	SlotStage           = 0x5C4
	SlotStageCount      = 0x5C8 // negative: quit
	SlotTracing         = 0x5CC
	LiveHelperCount     = 0x5D0 // running helper threads
	BusyHelperCount     = 0x600 // helpers that have not finished the slot
	RaceStartedCount    = 0x640 // contended reads started
	RaceFinishedCount   = 0x644
	SleepWord           = 0x648
	HighestTarget       = 0x64C
	HasCustomRenderer   = 0x650 // 1 if the artifact has a custom renderer, whose readbacks the host counts
	EventCount          = 0x654
	MissingCalls        = 0x658 // calls of imports that have no result
	RendersInline       = 0x65C // 1 if guest threads execute the commands, so that there is no renderer thread

	Registers     = 0x1000
	MaxRegisters  = 0x4000
	Targets       = 0x11000
	MaxTargets    = 0x1000
	Events        = 0x21000 // a word each, which is 1 while the event is set
	MaxEvents     = 0x4000
	StubsCalled   = 0x31000 // a byte each
	MaxStubs      = 0xF000
	Ring          = 0x40000
	RingCommands  = 0x400
	Log           = 0x50000
	MaxLogRecords = 0x20000
	Scratch       = 0x450000 // the words of scratch_load and scratch_store
	ScratchWords  = 0x4000

	// The program image, which the harness builds and a host copies in.
	Image         = 0x460000
	ImageChecking = Image // nonzero: defer uploads, and delay contended readbacks
	ImageSchedule = Image + 4
	// For calibration, the main thread runs ImageWorkIterations of a loop in every ImageWorkPeriod-th stage, unless that is 0.
	ImageWorkPeriod     = Image + 8
	ImageWorkIterations = Image + 12
	ImageProgram        = Image + 64
)

// Counter indexes. The Cause counters count readbacks by the cause of the requesting instruction.
const (
	CauseOther = iota
	CauseLock
	CauseTouch
	CauseThread
	CausePresent // and any other GPU work
	CauseLifetime
	CounterReadbackBytes
	CounterDuplicates // readbacks that repeat the last one, with no GPU write between
	CounterHeld
	CounterUploads
	CounterUploadBytes
	CounterSpawns
	Counters
)

// A thread's record.
const (
	ThreadCurrent       = 0  // the first eight bytes of the current instruction
	ThreadChild         = 8  // the record of the thread that may be spawned, or 0
	ThreadArgument      = 12 // for ls_thread_enter
	ThreadStart         = 16 // the address of the first instruction
	ThreadStage         = 20
	ThreadStages        = 24
	ThreadFailReadbacks = 28
	ThreadExited        = 32 // 1 once ls_thread_exit has returned
	ThreadBytes         = 64
)

// A stage is the next stage's address, then each thread's first instruction.
const (
	StageNext    = 0
	StageStreams = 4
)

// An instruction. Each operand is a register plus an immediate; register 0 stays zero.
const (
	InstructionOpcode     = 0
	InstructionExport     = 1
	InstructionCause      = 2
	InstructionExpect     = 3
	InstructionStep       = 4
	InstructionResult     = 8 // the register that takes the result, or 0
	InstructionRegisters  = 10
	InstructionImmediates = 28
	InstructionBytes      = 64

	OperandExpected = 8 // the last operand
)

// Opcodes.
const (
	OpCall          = iota
	OpContend       // OpCall, for a contended read
	OpSpawn         // OpCall, which may spawn one thread: thread, first instruction
	OpTimestamp     // a Log kind
	OpStore         // address, bytes, data, period, phase
	OpCapture       // address, bytes
	OpScreenshot    //
	OpFinish        // in a traced slot, wait for the GPU
	OpHostCopy      // to, from, bytes
	OpFailReadbacks // 1 injects failures into this thread's readbacks; 0 stops the injection
	OpSkipIfError   // result, instructions
	OpReset         // destroy every GPU target, and clear the registers
	OpWarmUp        // OpCall of ls_x86_run, repeated until its tier has run, at most MaxWarmUpRuns times
	OpRepeat        // OpCall of an export with one parameter, as many times as the second operand
	OpExtraWork     // the calibration loop, if it is due
	OpExit          //
	OpEnd           //
)

// MaxWarmUpRuns is the maximum number of runs of a loop before the runtime must have selected the x86 tier.
const MaxWarmUpRuns = 64

// Result checks of an instruction. The script continues only after a failed ExpectValue or ExpectTier.
const (
	ExpectNothing = iota
	ExpectValue
	ExpectTier // the result is nonzero if and only if the expected value is
	ExpectStatus
	ExpectSuccess
)

// Fault codes, with the values stored in ReportFaultValues.
const (
	FaultResult      = iota + 1 // instruction, result, expected
	FaultTrap                   // set by the host
	FaultStub                   // imports with no result were called too often
	FaultTarget                 // the GPU target
	FaultRect                   // width, height
	FaultAddress                // address, bytes
	FaultPitch                  // address, pitch, width
	FaultTicket                 // the ticket
	FaultTargets                //
	FaultSpawn                  //
	FaultRenderer               // set by the host
	FaultFailed                 // message address, message length, value
	FaultUnsupported            // as for FaultFailed
	FaultEvent                  // the event
	FaultScratch                // the index
)

// A log record.
const (
	RecordKind  = 0
	RecordCause = 1
	RecordStep  = 4
	RecordValue = 8
	RecordOwner = 12 // the thread's record
	RecordStart = 16 // f64, nanoseconds
	RecordEnd   = 24
	RecordBytes = 32
)

// Log kinds. Only LogStub is recorded outside a traced slot.
const (
	LogFrame    = iota // a frame starts or, with no step, the slot ends
	LogSpan            // a Begin or End
	LogReadback        // bytes
	LogUpload          // bytes
	LogSpawn           //
	LogStub            // the import's index
)
