package abi

// Word indexes in a 16-word GPU command.
const (
	WordKind = iota
	WordTarget
	WordX
	WordY
	WordWidth
	WordHeight
	WordAddress // or a draw's seed
	WordPitch   // or a draw's texture
	WordMask
	WordMaskPitch
	WordInstruction // the first word of the submitting instruction
	WordStep
	WordThread
	WordAwaited // the command's ticket, if a thread is waiting for that ticket

	WordSeed     = WordAddress
	WordTexture  = WordPitch
	WordSource   = WordAddress
	WordSourceX  = WordPitch
	WordSourceY  = WordMask
	WordTexelX   = WordMask // the texel at a sampled rectangle's corner
	WordTexelY   = WordMaskPitch
	CommandBytes = 64
)

// The page replaces a large blob that equals a cached blob with the cache index.
const (
	BlobCacheSize      = 16
	MinCachedBlobBytes = 0x8000 // bytes
)

// Kinds of GPU command.
const (
	CommandCreate = iota
	CommandDestroy
	CommandDraw
	CommandCopy
	CommandUpload
	CommandReadback
	CommandPresent
	CommandSample
	CommandScreenshot // save the presented image for the oracle
	CommandFinish     // wait for the GPU
	CommandPark       // end of the slot
)
