data {
  int K;
  int T;
  vector[T] y;
}
parameters {
  real alpha;
  vector[K] beta;
  real<lower=0> sigma;
}
model {
  alpha ~ normal(0, 10);
  beta ~ normal(0, 10);
  sigma ~ cauchy(0, 2.5);
  for (t in K + 1 : T) {
    real expected = alpha;
    for (k in 1 : K) {
      expected += beta[k] * y[t - k];
    }
    y[t] ~ normal(expected, sigma);
  }
}
