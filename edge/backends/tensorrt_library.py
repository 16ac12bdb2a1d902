"""TensorRT 10, 11 or the RTX edition behind one face, with its failures turned into exceptions."""

import collections
import functools
import importlib
import logging
from typing import Any

from .protocol import BackendError

MODULES = ("tensorrt", "tensorrt_rtx", "tensorrt_rtx_bindings")  # the full runtime serves more cards
_WORKSPACE_BYTES = 256 << 20  # our users' cards are small, and so are the networks


class TensorRt:
    def __init__(self, module: Any) -> None:
        self.module = module
        self.identity = f"{module.__name__} {module.__version__}"
        self._rtx = "rtx" in module.__name__
        if not self._rtx and [int(n) for n in module.__version__.split(".")[:2]] < [10, 1]:
            raise BackendError(f"TensorRT {module.__version__} is too old; aeromon needs 10.1 or newer")
        errors = self._errors = collections.deque[str](maxlen=3)

        class Logger(module.ILogger):
            def __init__(self) -> None:
                module.ILogger.__init__(self)

            def log(self, severity: Any, message: str) -> None:
                logging.getLogger("aeromon").debug("TensorRT: %s", message)
                if int(severity) <= int(module.ILogger.Severity.ERROR):
                    errors.append(message)

        self.logger = Logger()

    def check(self, result: Any, action: str) -> Any:
        """TensorRT reports most failures as False or None, and gives the reason only to its logger."""
        reasons = "; ".join(self._errors)
        self._errors.clear()
        if result is None or result is False:
            raise BackendError(f"TensorRT could not {action}" + (f": {reasons}" if reasons else ""))
        return result

    def build(self, onnx: bytes, rows: tuple[int, int, int]) -> bytes:
        """A float32 engine for batches of the least, the usual and the most `rows`."""
        trt, check = self.module, self.check
        builder = check(trt.Builder(self.logger), "start its builder")
        # Optional in version 10, and the only mode afterwards.
        typed = getattr(trt.NetworkDefinitionCreationFlag, "STRONGLY_TYPED", None)
        network = check(builder.create_network(0 if typed is None else 1 << int(typed)), "create a network")
        parser = trt.OnnxParser(network, self.logger)
        if not parser.parse(onnx):
            self._errors.extend(parser.get_error(i).desc() for i in range(parser.num_errors))
            check(False, "parse the network")

        config = check(builder.create_builder_config(), "configure its builder")
        config.set_memory_pool_limit(trt.MemoryPoolType.WORKSPACE, _WORKSPACE_BYTES)
        if hasattr(trt.BuilderFlag, "TF32"):  # its 10-bit products would not agree with the other backends
            config.clear_flag(trt.BuilderFlag.TF32)
        if hasattr(trt.BuilderFlag, "REQUIRE_USER_ALLOCATION"):  # or the RTX edition cannot be captured
            config.set_flag(trt.BuilderFlag.REQUIRE_USER_ALLOCATION)
        profile = builder.create_optimization_profile()
        for tensor in map(network.get_input, range(network.num_inputs)):
            profile.set_shape(tensor.name, *((n, *tuple(tensor.shape)[1:]) for n in rows))
        check(config.add_optimization_profile(profile) >= 0, "take the batch sizes")
        return bytes(check(builder.build_serialized_network(network, config), "build an engine"))

    def context(self, engine: Any, shared: bool = False) -> Any:
        """A `shared` one has no working memory until `set_device_memory` gives it some."""
        strategies = self.module.ExecutionContextAllocationStrategy
        strategy = strategies.USER_MANAGED if shared else strategies.STATIC
        if not self._rtx:
            return self.check(engine.create_execution_context(strategy), "create a context")
        # By default this edition swaps kernels in as it compiles them, which a captured graph would miss.
        config = self.check(engine.create_runtime_config(), "configure its runtime")
        eager = self.module.DynamicShapesKernelSpecializationStrategy.EAGER
        config.dynamic_shapes_kernel_specialization_strategy = eager
        config.set_execution_context_allocation_strategy(strategy)
        return self.check(engine.create_execution_context(config), "create a context")


@functools.cache  # TensorRT keeps the first logger that it is given, for the life of the process
def load_tensorrt() -> TensorRt:
    """Whichever edition is installed. Raises BackendError if none is."""
    for name in MODULES:
        try:
            return TensorRt(importlib.import_module(name))
        except (ImportError, OSError) as error:
            if not (isinstance(error, ModuleNotFoundError) and error.name == name):
                raise BackendError(f"{name} does not load: {error}") from error
    raise BackendError("TensorRT is not installed")
