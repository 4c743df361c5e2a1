# Checked by plain loops, which call no BLAS.
using LinearAlgebra

loops(a, b) = [sum(a[i, k] * b[k, j] for k in axes(a, 2)) for i in axes(a, 1), j in axes(b, 2)]
expect(actual, wanted) = maximum(abs, actual - wanted) < 1e-9 || error("wrong result")

a = [sin(i * j + i) for i in 1:150, j in 1:150] + 20I
b = [cos(i + 2j) for i in 1:150, j in 1:40]
expect(a * b, loops(a, b))
expect(loops(a, a \ b), b)
symmetric = a + a'
expect(loops(symmetric, bunchkaufman(Symmetric(symmetric)) \ b), b)
tall = a[:, 1:90]
factors = qr(tall)
expect(loops(Matrix(factors.Q), factors.R), tall)
expect(tall \ loops(tall, b[1:90, :]), b[1:90, :])
values, vectors = eigen(symmetric)
expect(loops(symmetric, vectors), vectors .* values')
values, vectors = eigen(a)
expect(loops(a, vectors), vectors .* transpose(values))
dot([1.0im, 2], [1.0im, 3]) == 7 || error("wrong dot product")
BLAS.set_num_threads(1)
BLAS.get_num_threads() == 1 || error("the thread limit is lost")
