"""Turn the 8-bit GGUF file into one of 4 bits, which writes twice as fast in half the memory."""

from collections.abc import Callable
from pathlib import Path

import gguf
import numpy as np

_FROM, _TO = gguf.GGMLQuantizationType.Q8_0, gguf.GGMLQuantizationType.Q4_0
_KEPT = "token_embd.weight"
"""It also chooses each next word, and suffers most."""
_ROWS_AT_ONCE = 256


def shrink(source: Path, target: Path, on_tensor: Callable[[int, int], None]) -> None:
    """Reports (tensors done, tensors in all)."""
    reader = gguf.GGUFReader(source)
    architecture = reader.fields[gguf.Keys.General.ARCHITECTURE]
    writer = gguf.GGUFWriter(target, architecture.contents())
    for field in reader.fields.values():
        if field is not architecture and not field.name.startswith("GGUF."):
            writer.add_key_value(field.name, field.contents(), *field.types)
    shrunk = {t.name for t in reader.tensors if t.tensor_type == _FROM and t.name != _KEPT}
    for tensor in reader.tensors:
        shape, kind = tensor.data.shape, tensor.tensor_type
        if tensor.name in shrunk:
            numbers = gguf.quant_shape_from_byte_shape(shape, _FROM)
            shape, kind = gguf.quant_shape_to_byte_shape(numbers, _TO), _TO
        size = int(np.prod(shape)) * tensor.data.itemsize
        writer.add_tensor_info(tensor.name, shape, tensor.data.dtype, size, kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_ti_data_to_file()
    for done, tensor in enumerate(reader.tensors, 1):
        data = tensor.data
        if tensor.name in shrunk:
            slices = (data[row : row + _ROWS_AT_ONCE] for row in range(0, len(data), _ROWS_AT_ONCE))
            data = np.concatenate([gguf.quantize(gguf.dequantize(s, _FROM), _TO) for s in slices])
        writer.write_tensor_data(data)
        on_tensor(done, len(reader.tensors))
    writer.close()
