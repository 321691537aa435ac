"""What every result rests on. Read `sources`, and then `posterior`.

Throughout, a function is written as f = T z + remainder. The *components* z have unit variance,
and T = A R^(1/2) holds their covariances with the samples. Only a kernel or a covariance matrix
leaves a remainder.
"""
