data {
  int N;
  int K;
  array[N] real y;
}
parameters {
  simplex[K] theta1;
  simplex[K] theta2;
  positive_ordered[K] mu;
}
model {
  array[2] vector[K] log_move = {log(theta1), log(theta2)};
  array[K] real forward;
  mu[1] ~ normal(3, 1);
  mu[2] ~ normal(10, 1);
  for (k in 1 : K) {
    forward[k] = normal_lupdf(y[1] | mu[k], 1);
  }
  for (t in 2 : N) {
    array[K] real before = forward;
    for (k in 1 : K) {
      forward[k] = log_sum_exp(before[1] + log_move[1, k], before[2] + log_move[2, k])
                   + normal_lupdf(y[t] | mu[k], 1);
    }
  }
  target += log_sum_exp(forward);
}
