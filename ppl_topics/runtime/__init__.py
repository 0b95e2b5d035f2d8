"""Where and how a fit runs: devices, memory, the clock and the progress bar."""
