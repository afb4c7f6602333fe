"""Models as C, ONNX, CasADi, FMU, python-control and lookup tables."""

from lmnet.export.c import to_c
from lmnet.export.casadi_function import to_casadi
from lmnet.export.control_system import to_control
from lmnet.export.fmu import to_fmu
from lmnet.export.onnx_graph import to_onnx
from lmnet.export.table import to_table

__all__ = ["to_c", "to_casadi", "to_control", "to_fmu", "to_onnx", "to_table"]
