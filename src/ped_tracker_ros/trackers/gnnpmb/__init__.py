"""GNN-PMB (Liu et al.): a Poisson multi-Bernoulli mixture filter with two hypotheses."""
