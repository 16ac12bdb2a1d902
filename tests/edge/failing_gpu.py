"""`aeromon`, with a `cuda` backend that is the CPU's until it has classified 100 windows, and then fails."""

from aeromon.edge import cli
from aeromon.edge.backends import cpu, cuda
from aeromon.edge.backends.protocol import BackendError


class Failing(cpu.CpuBackend):
    name, windows = "cuda", 0

    def run(self, handles, ends, out):
        self.windows += len(handles)
        if self.windows > 100:
            raise BackendError("the device fell off the bus")
        super().run(handles, ends, out)


if __name__ == "__main__":
    cuda.start = Failing
    cli.main()
