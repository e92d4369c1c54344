"""An interpreter of the IR that shares no meaning with the compiler or the emulator."""
