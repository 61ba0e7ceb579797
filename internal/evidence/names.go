package evidence

// Names of an observation's counts.
const (
	LockReadbacks     = "lock-readbacks"
	TouchReadbacks    = "touch-readbacks"
	ThreadReadbacks   = "thread-readbacks"
	PresentReadbacks  = "present-readbacks"
	LifetimeReadbacks = "lifetime-readbacks"
	OtherReadbacks    = "other-readbacks"
	ReadbackBytes     = "readback-B"
	DuplicateFences   = "duplicate-fences"
	Uploads           = "uploads"
	UploadBytes       = "upload-B"
	ThreadCreations   = "thread-creations"

	// Counts of program executions.
	CPUTime = "cpu-ns"
	PeakRSS = "peak-rss-B"
)

// Names of samples. A case's phases and spans add their own names.
const (
	FrameSample    = "frame"
	ReadbackSample = "readback-wait"
)

// Readbacks returns the sum of the readback counts of all causes.
func (o *Observation) Readbacks() (n float64) {
	for _, cause := range []string{LockReadbacks, TouchReadbacks, ThreadReadbacks, PresentReadbacks, LifetimeReadbacks, OtherReadbacks} {
		n += o.Counts[cause]
	}
	return n
}

// Floor is the lower-bound arm, in which the harness runs a case without synchronisation.
var Floor = ArmID{"harness", "floor"}

// IsBaseline reports whether id belongs to a baseline artifact, rather than to Candidate or Floor.
func (id ArmID) IsBaseline() bool { return id.Subject != Candidate && id != Floor }

// Eager returns the eager baseline with which id is compared.
func (id ArmID) Eager() ArmID {
	if id == Floor {
		id.Subject = Candidate
	}
	return ArmID{id.Subject, "eager"}
}
