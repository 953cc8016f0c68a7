% No latent confounders, except between contexts, which the design of the study ties together.
#defined context/1.
:- confounded(X,_), not context(X).
