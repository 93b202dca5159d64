// The four kernels for MLIR's sparsifier. `peers.py` puts numbers in place of the sizes.
#CSR = #sparse_tensor.encoding<{
  map = (i, j) -> (i : dense, j : compressed), posWidth = 32, crdWidth = 32
}>
#same = affine_map<(i, j) -> (i, j)>
!Sparse = tensor<SIDExSIDExf64, #CSR>
!Vector = tensor<SIDExf64>
!Tall = tensor<SIDExWIDTHxf64>

func.func @spmv(%a: !Sparse, %x: !Vector, %y: !Vector) -> !Vector attributes {llvm.emit_c_interface} {
  %product = linalg.matvec ins(%a, %x : !Sparse, !Vector) outs(%y : !Vector) -> !Vector
  return %product : !Vector
}

func.func @spmm(%a: !Sparse, %x: !Tall, %y: !Tall) -> !Tall attributes {llvm.emit_c_interface} {
  %product = linalg.matmul ins(%a, %x : !Sparse, !Tall) outs(%y : !Tall) -> !Tall
  return %product : !Tall
}

func.func @spgemm(%a: !Sparse, %b: !Sparse) -> index attributes {llvm.emit_c_interface} {
  %empty = tensor.empty() : !Sparse
  %c = linalg.matmul ins(%a, %b : !Sparse, !Sparse) outs(%empty : !Sparse) -> !Sparse
  %stored = sparse_tensor.number_of_entries %c : !Sparse
  bufferization.dealloc_tensor %c : !Sparse
  return %stored : index
}

func.func @add(%a: !Sparse, %b: !Sparse) -> index attributes {llvm.emit_c_interface} {
  %empty = tensor.empty() : !Sparse
  %c = linalg.generic {indexing_maps = [#same, #same, #same], iterator_types = ["parallel", "parallel"]}
      ins(%a, %b : !Sparse, !Sparse) outs(%empty : !Sparse) {
    ^entry(%left: f64, %right: f64, %unused: f64):
      %sum = arith.addf %left, %right : f64
      linalg.yield %sum : f64
  } -> !Sparse
  %stored = sparse_tensor.number_of_entries %c : !Sparse
  bufferization.dealloc_tensor %c : !Sparse
  return %stored : index
}
