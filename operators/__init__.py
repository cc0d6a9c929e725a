"""The match model, the kernels, and the engine that runs them. No I/O, clock or asyncio."""
