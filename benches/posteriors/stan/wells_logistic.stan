data {
  int N;
  array[N] int switched;
  vector[N] dist;
}
transformed data {
  vector[N] hundreds = dist / 100;
}
parameters {
  real alpha;
  real beta;
}
model {
  switched ~ bernoulli_logit(alpha + beta * hundreds);
}
