package clock

import (
	"time"
	"unsafe"

	"golang.org/x/sys/windows"
)

var (
	kernel32         = windows.NewLazySystemDLL("kernel32.dll")
	counterProcedure = kernel32.NewProc("QueryPerformanceCounter")
	countsPerSecond  = queryValue(kernel32.NewProc("QueryPerformanceFrequency"))
	epoch            = queryValue(counterProcedure)
)

func queryValue(procedure *windows.LazyProc) (value int64) {
	_, _, _ = procedure.Call(uintptr(unsafe.Pointer(&value))) // neither procedure fails since Windows XP
	return value
}

// Now returns the time since an arbitrary start. On Windows, time.Now advances only every 0.5 to 15.6 ms.
func Now() time.Duration {
	count := queryValue(counterProcedure) - epoch
	return time.Duration(count/countsPerSecond)*time.Second + time.Duration(count%countsPerSecond)*time.Second/time.Duration(countsPerSecond)
}
