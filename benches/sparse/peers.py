"""Runs SciPy, MKL and MLIR for the `sparse` benchmark, on one thread.

Takes a Matrix Market file and the width of the dense matrix. Prints the peers that are installed, and
then answers each line `kernel peer` with the seconds that one run took and a figure to check it by:
the sum of a dense result's absolute values, or the number of entries of a sparse one.
"""

import ctypes
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import scipy.io
import scipy.sparse
from numpy.typing import NDArray

Kernels = dict[str, Callable[[], int]]


@dataclass
class Problem:
    a: Any
    transposed: Any
    x: NDArray[np.float64]
    tall: NDArray[np.float64]
    # Where a dense result goes. A kernel that writes one returns 0.
    results: dict[str, NDArray[np.float64]]


def load(path: str, width: int) -> Problem:
    a = scipy.sparse.csr_matrix(scipy.io.mmread(path))
    side = a.shape[0]
    x = 1.0 / np.arange(1.0, side + 1)
    tall = 1.0 / (np.arange(1.0, side + 1)[:, None] + np.arange(width))
    return Problem(a, a.T.tocsr(), x, tall, {"spmv": np.zeros_like(x), "spmm": np.zeros_like(tall)})


def with_scipy(problem: Problem) -> Kernels:
    a = problem.a

    def dense(kernel: str, operand: NDArray[np.float64]) -> int:
        problem.results[kernel] = a @ operand
        return 0

    def spgemm() -> int:
        product = a @ a
        product.sort_indices()
        return int(product.nnz)

    return {
        "spmv": lambda: dense("spmv", problem.x),
        "spmm": lambda: dense("spmm", problem.tall),
        "spgemm": spgemm,
        "add": lambda: int((a + problem.transposed).nnz),
    }


class Description(ctypes.Structure):
    _fields_ = (("kind", ctypes.c_int), ("triangle", ctypes.c_int), ("diagonal", ctypes.c_int))


def with_mkl(problem: Problem, library: Path, is_optimised: bool) -> Kernels:
    os.environ["MKL_THREADING_LAYER"] = "SEQUENTIAL"
    mkl = ctypes.CDLL(str(library))
    plain, row_major, general = 10, 101, Description(20, 40, 50)
    one, zero = ctypes.c_double(1.0), ctypes.c_double(0.0)
    side, width = problem.tall.shape

    def address(array: NDArray[Any]) -> ctypes.c_void_p:
        return ctypes.c_void_p(array.ctypes.data)

    def succeed(status: int) -> int:
        if status != 0:
            raise RuntimeError(f"MKL failed with the status {status}")
        return 0

    def handle(matrix: Any) -> ctypes.c_void_p:
        made = ctypes.c_void_p()
        arrays = (matrix.indptr, matrix.indptr[1:], matrix.indices, matrix.data)
        succeed(mkl.mkl_sparse_d_create_csr(ctypes.byref(made), 0, side, side, *map(address, arrays)))
        return made

    def count_and_free(result: ctypes.c_void_p) -> int:
        sizes, arrays = (ctypes.c_int * 3)(), [ctypes.POINTER(ctypes.c_int)() for _ in range(4)]
        outputs = [ctypes.byref(sizes, 4 * at) for at in range(3)] + [ctypes.byref(it) for it in arrays]
        succeed(mkl.mkl_sparse_d_export_csr(result, *outputs))
        stored = int(arrays[1][side - 1])
        succeed(mkl.mkl_sparse_destroy(result))
        return stored

    a, transposed = handle(problem.a), handle(problem.transposed)

    def spmv() -> int:
        y = address(problem.results["spmv"])
        return succeed(mkl.mkl_sparse_d_mv(plain, one, a, general, x, zero, y))

    def spmm() -> int:
        y = address(problem.results["spmm"])
        return succeed(mkl.mkl_sparse_d_mm(plain, one, a, general, row_major, tall, width, width, zero, y, width))

    def spgemm() -> int:
        result = ctypes.c_void_p()
        succeed(mkl.mkl_sparse_spmm(plain, a, a, ctypes.byref(result)))
        succeed(mkl.mkl_sparse_order(result))
        return count_and_free(result)

    def add() -> int:
        result = ctypes.c_void_p()
        succeed(mkl.mkl_sparse_d_add(plain, a, one, transposed, ctypes.byref(result)))
        succeed(mkl.mkl_sparse_order(result))
        return count_and_free(result)

    x, tall = address(problem.x), address(problem.tall)
    if not is_optimised:
        return {"spmv": spmv, "spmm": spmm, "spgemm": spgemm, "add": add}
    # MKL may analyse and copy the matrix, and that is not timed.
    succeed(mkl.mkl_sparse_set_mv_hint(a, plain, general, 100_000))
    succeed(mkl.mkl_sparse_set_mm_hint(a, plain, general, row_major, width, 100_000))
    succeed(mkl.mkl_sparse_optimize(a))
    return {"spmv": spmv, "spmm": spmm}


def with_mlir(problem: Problem, options: str) -> Kernels:
    side, width = problem.tall.shape
    source = Path(__file__).with_name("kernels.mlir").read_text()
    code = source.replace("SIDE", str(side)).replace("WIDTH", str(width)).encode()
    with tempfile.TemporaryDirectory() as folder:
        for command in (
            ["mlir-opt-19", "--sparse-assembler", f"--sparsifier=enable-runtime-library=false {options}"],
            ["mlir-translate-19", "--mlir-to-llvmir"],
            ["opt-19", "-O3", "-mtriple=x86_64-linux-gnu", "-mcpu=native"],
            ["llc-19", "-O3", "-mcpu=native", "-relocation-model=pic", "-filetype=obj", "-o", f"{folder}/k.o"],
            ["cc", "-shared", f"{folder}/k.o", "-o", f"{folder}/k.so"],
        ):
            code = subprocess.run(command, input=code, stdout=subprocess.PIPE, check=True).stdout
        library = ctypes.CDLL(f"{folder}/k.so")

    def memref(array: NDArray[Any]) -> Any:
        words = (array.ctypes.data, array.ctypes.data, 0, *array.shape, *(it // array.itemsize for it in array.strides))
        return (ctypes.c_int64 * len(words))(*words)

    a, transposed = ([memref(it) for it in (m.indptr, m.indices, m.data)] for m in (problem.a, problem.transposed))

    def dense(kernel: str, operand: NDArray[np.float64]) -> Callable[[], int]:
        function, y = library[f"_mlir_ciface_{kernel}"], np.zeros_like(operand)
        arguments = (memref(y), *a, memref(operand), memref(y))

        def run() -> int:
            y.fill(0.0)
            function(*arguments)
            problem.results[kernel] = y
            return 0

        return run

    return {
        "spmv": dense("spmv", problem.x),
        "spmm": dense("spmm", problem.tall),
        "spgemm": lambda: int(library["_mlir_ciface_spgemm"](*a, *a)),
        "add": lambda: int(library["_mlir_ciface_add"](*a, *transposed)),
    }


def main() -> None:
    problem = load(sys.argv[1], int(sys.argv[2]))
    peers = {"scipy": with_scipy(problem)}
    for library in sorted(Path(sys.prefix, "lib").glob("libmkl_rt.so*"))[:1]:
        peers["MKL"] = with_mkl(problem, library, is_optimised=False)
        peers["MKL/optimised"] = with_mkl(problem, library, is_optimised=True)
    if shutil.which("mlir-opt-19"):
        peers["MLIR"] = with_mlir(problem, "")
        vectors = with_mlir(problem, "vl=8 reassociate-fp-reductions=true enable-index-optimizations=true")
        peers["MLIR/vectors"] = vectors
    print(*(f"{kernel}:{peer}" for peer, kernels in peers.items() for kernel in kernels), flush=True)
    checked: dict[str, float] = {}
    for line in sys.stdin:
        kernel, peer = line.split()
        start = time.perf_counter()
        stored = peers[peer][kernel]()
        seconds = time.perf_counter() - start
        if line not in checked:
            checked[line] = float(np.abs(problem.results[kernel]).sum()) if kernel in problem.results else stored
        print(seconds, checked[line], flush=True)


if __name__ == "__main__":
    main()
