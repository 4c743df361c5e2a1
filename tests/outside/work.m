% Checked against sums of elementwise products, which call no BLAS.
randn('seed', 1);
function expect(actual, left, right)
  product = sum(permute(left, [1 3 2]) .* permute(right, [3 2 1]), 3);
  assert(actual, product, 5000 * eps(class(actual)));
end
a = randn(120);
b = randn(120, 90);
z = a + 1i * randn(120);
expect(a * b, a, b);
expect(single(a) * single(b), single(a), single(b));
expect(z * z, z, z);
expect(b' * b, b', b);
expect(z' * z, z', z);
[u, s, v] = svd(a);
expect(a, u * s, v');
upper = chol(a' * a / 120 + eye(120));
[vectors, values] = eig(a + a', upper' * upper);
expect((a + a') * vectors, upper' * upper, vectors * values);
[vectors, values] = eig(a + a');
expect(a + a', vectors * values, vectors');
[vectors, values] = eig(a);
expect(vectors * values, a, vectors);
[vectors, form] = schur(z);
expect(z, vectors * form, vectors');
a += 30 * eye(120);
expect(b, a, a \ b);
tall = randn(400, 70);
sides = randn(400, 30);
expect(tall' * sides, tall' * tall, tall \ sides);
