data {
  int K;
  int T;
  vector[T] y;
}
transformed data {
  matrix[T - K, K] lags;
  vector[T - K] later = y[K + 1 : T];
  for (k in 1 : K) {
    lags[ : , k] = y[K + 1 - k : T - k];
  }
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
  later ~ normal_id_glm(lags, alpha, beta, sigma);
}
