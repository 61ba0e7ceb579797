package program

import (
	"github.com/lazysync/lazysync/internal/abi"
	"github.com/lazysync/lazysync/oracle"
	"github.com/lazysync/lazysync/script"
)

// A Batch is several checking programs in one image.
type Batch struct {
	Image    []byte
	Programs []*Program
	// Inits has the address of the stage that starts an instance under each policy, and Resets that of one that also calls ls_reset.
	Inits, Resets map[script.Policy]uint32
}

// CompileBatch compiles predictions into one image. Each script must join all its helper threads.
func CompileBatch(predictions []*oracle.Prediction, dialect Dialect, schedule uint32) (*Batch, error) {
	c := newCompiler(dialect, true)
	c.inBatch = true
	c.writeWord(abi.ImageSchedule, schedule)
	b := &Batch{Inits: map[script.Policy]uint32{}, Resets: map[script.Policy]uint32{}}
	registerCount := 0
	for _, prediction := range predictions {
		p, err := c.compile(prediction)
		if err != nil {
			return nil, err
		}
		b.Programs, registerCount = append(b.Programs, p), max(registerCount, len(c.registers))
	}
	for _, policy := range script.Policies {
		b.Inits[policy] = c.assembleStage(func() {
			c.beginHarnessStep("start-up", false)
			c.emitInit(policy)
		})
		b.Resets[policy] = c.assembleStage(func() {
			c.beginHarnessStep("a reset", false)
			c.emit(abi.OpReset, newImmediate(1+registerCount))
			c.emitCall("ls_reset")
			c.emitInit(policy)
		})
	}
	b.Image = c.image
	return b, nil
}
